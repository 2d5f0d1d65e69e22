"""Run several methods on the same data, and set their results side by side."""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from polygraft.api.adaptation.inputs import read_inputs
from polygraft.api.comparison.launching import launch
from polygraft.api.comparison.scoring import Exam, Scores
from polygraft.api.comparison.study import Entry, Study
from polygraft.api.settings import Settings
from polygraft.core.comparison import Comparison, System
from polygraft.core.errors import InputError, require
from polygraft.core.files import write_text
from polygraft.core.progress import log
from polygraft.core.recipe import Recipe, validated
from polygraft.core.runs import Run
from polygraft.data.reading import Data
from polygraft.report.comparison import comparison_files
from polygraft.training.planning import Shape

SHARED = "shared"


def compare(
    model: str | Path | None = None,
    data: Data | None = None,
    *,
    out: str | Path,
    recipe: str | Path | None = None,
    **settings: Any,
) -> Comparison:
    """Adapt by each of `methods` with each of `seeds`, score the results on `test`, and write one page to `out`.

    The other settings are `sweep`, `sample` and those of `adapt`. Called again, it does only what is missing.
    A method that fails is listed in the result's `failures`, and the others go on.
    """
    folder = Run(Path(out).expanduser().absolute())
    folder.check_usable()
    common, study = _settings(recipe, {"model": model, "data": data, **settings})
    entries = study.entries(common.options)
    require("sklearn.manifold", "compare", "compare")
    with TemporaryDirectory(prefix="polygraft-") as dropped:
        inputs = read_inputs(common, Path(dropped))
    exam = Exam.of(common.test, inputs.scope, study.sample, folder.folder / SHARED / "scored")
    with folder.held():
        folder.claim(inputs.identity(common) | {"method": "compare", "seed": study.seeds[0]})
        of_base = folder.folder / SHARED / inputs.base_digest / "base"
        base = exam.scores(inputs.checkpoint, of_base)
        pivot = exam.scores(inputs.checkpoint, of_base, inputs.scope.english)
        systems = [exam.system("base", [base], base), exam.system("base, by way of English", [pivot], base)]
        systems[0].picture = exam.picture(inputs.checkpoint, "base")
        systems += [_compete(entry, common, study.seeds, exam, base, folder.folder) for entry in entries]
        finished = (Run(folder.folder / name) for system in systems for name in system.runs)
        comparison = Comparison(
            base=common.model,
            directions=[str(direction) for direction in inputs.scope.taught],
            seeds=study.seeds,
            hardware=next((run.report.hardware for run in finished), None),
            parameters=Shape.of(inputs.scope.family).parameters,
            languages=[str(language) for language in exam.languages],
            groups={str(direction): group for direction, group in exam.groups.items()},
            sentences=len(exam.bitexts[inputs.scope.taught[0]]),
            sampled_sentences=exam.sample,
            systems=systems,
        )
        for name, text in comparison_files(comparison).items():
            path = folder.folder / name
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                write_text(path, text)
    return comparison


def _settings(file: str | Path | None, arguments: dict[str, Any]) -> tuple[Recipe, Study]:
    settings = Settings.gather(file, arguments)
    if misplaced := {"method", "seed"}.intersection(settings.values):
        raise InputError(f"compare takes '{min(misplaced)}s' in place of '{min(misplaced)}'.")
    own = {key: settings.values.pop(key) for key in Study.model_fields if key in settings.values}
    common = settings.recipe(Recipe)
    if not common.test:
        raise InputError("compare needs references to score on. Give --test, best with English and other languages.")
    return common, validated(Study, own, settings.place)


def _compete(entry: Entry, common: Recipe, seeds: list[int], exam: Exam, base: Scores, folder: Path) -> System:
    runs, failure = [], None
    for seed in seeds:
        log.info("%s, seed %d", entry.label, seed)
        run = Run(folder / entry.folder(seed, seeds))
        own = {"method": entry.method, "options": entry.options, "seed": seed, "share": folder / SHARED}
        if reason := launch(common.model_copy(update=own), run):
            failure = f"Seed {seed}: {reason}"
            log.warning("%s failed. %s", entry.label, failure)
        else:
            runs.append(run)
    if not runs:
        return System(label=entry.label, sweep=entry.sweep, failure=failure)
    system = exam.system(entry.label, [exam.scores_of(run) for run in runs], base)
    system.sweep, system.failure, system.runs = entry.sweep, failure, [run.folder.name for run in runs]
    system.plugin, system.parameters_trained = runs[0].report.plugin, runs[0].report.parameters_trained
    system.seconds = fmean(run.report.seconds["rehearsal and training"] for run in runs)
    system.peak_gib = max(run.report.peak_gib or 0 for run in runs)
    system.picture = exam.picture(runs[0].folder, runs[0].folder.name)
    return system
