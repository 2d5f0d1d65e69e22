"""Train a multilingual translation model from nothing."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from polygraft import team
from polygraft.api.opening import open_decoder
from polygraft.api.pretraining.inputs import Inputs, read_inputs
from polygraft.api.pretraining.phases import Learnt, make_fresh, run_phases
from polygraft.api.running import Stopwatch, claimed
from polygraft.api.settings import Settings
from polygraft.core.files import remove, require_space, write_text
from polygraft.core.runs import Folder, TrainingRun
from polygraft.core.training import Phase, TrainingRecipe, TrainingReport
from polygraft.evaluation.examiner import Examiner
from polygraft.evaluation.exposure import TRAINED, trained_on
from polygraft.models.loading import load, load_family
from polygraft.models.model import Model
from polygraft.models.snippet import stock_snippet
from polygraft.report.training import render_training_card, render_training_page
from polygraft.training.engine import Engine
from polygraft.training.hardware import Hardware
from polygraft.training.planning import Planner, Shape


def train(recipe: str | Path | None = None, *, out: str | Path, **settings: Any) -> TrainingRun:
    """Train a model as `recipe` says, and write it to the folder `out` with its report.

    `settings` are the fields of a recipe, such as `data=[...]` or `tags="T-ENC"`, and they override the file's.
    Called again, it resumes a run that was stopped, and returns one that is finished.
    """
    run = TrainingRun(Path(out).expanduser())
    run.check_usable()
    asked = Settings.gather(recipe, settings).recipe(TrainingRecipe)
    team.join()
    with TemporaryDirectory(prefix="polygraft-") as dropped:
        inputs = read_inputs(asked, Path(dropped))
        with claimed(run, inputs.identity(asked), dropped) as has_work:
            if has_work:
                _train(asked, inputs, run)
    return run


def _train(recipe: TrainingRecipe, inputs: Inputs, run: TrainingRun) -> None:
    seconds, candidate = Stopwatch(), Folder(run.work / "candidate")
    with seconds.timing("preparing"):
        engine = _engine(recipe, inputs, run)
        model, size = engine.model, engine.planner.shape.parameters
    with seconds.timing("training"):
        learnt = run_phases(engine, inputs, run.work, recipe.seed)
    with seconds.timing("scoring"):
        pairs = {str(lesson.direction): len(lesson.training) for lesson in inputs.lessons}
        model.network.config.update({TRAINED: getattr(model.network.config, TRAINED, {}) | pairs})
        team.once(_save, model, learnt, candidate)
        decoder = open_decoder(candidate.folder)
        examiner = Examiner(decoder, trained_on(decoder.family))
        bitexts = inputs.test or [lesson.validation for lesson in inputs.lessons]
        results = [examiner.result(bitext) for bitext in bitexts if examiner.is_open(bitext.direction)]
    report = TrainingReport(
        version=version("polygraft"),
        methods=[method.name for method in learnt.methods],
        directions=pairs,
        base_licence=model.licence,
        seed=recipe.seed,
        hardware=str(engine.hardware),
        vocabulary=len(model.head_weight),
        parameters=size,
        parameters_added=model.network.num_parameters() - size,
        plugin=learnt.plugin is not None,
        text="test" if inputs.test else "validation",
        results=results,
        corpora=inputs.accounts,
        curves=learnt.curves,
        seconds=seconds,
        notes=learnt.notes,
    )
    phases = [Phase(method=method.name, **method.model_dump(mode="json")) for method in learnt.methods]
    team.once(write_text, run.recipe, recipe.model_copy(update={"phases": phases}).to_yaml())
    team.once(_deliver, candidate, report, stock_snippet(model.family, inputs.lessons[0].direction), run)


def _engine(recipe: TrainingRecipe, inputs: Inputs, run: TrainingRun) -> Engine:
    if not (start := inputs.start):
        team.once(make_fresh, recipe, inputs, start := run.work / "fresh")
    family = load_family(start)
    hardware = Hardware.find(allows_fp16=family.allows_fp16, precision=recipe.precision, gib=recipe.memory)
    shape = Shape.of(family)
    trained = max(method.least_trained(shape) for method in inputs.methods)
    Planner(shape, hardware, recipe.fast, recipe.shard).plan(trained)
    team.once(require_space, run.folder, shape.on_disk(trained), "This run")
    return Engine(load(start), hardware, fast=recipe.fast, shard=recipe.shard)


def _save(model: Model, learnt: Learnt, candidate: Folder) -> None:
    remove(candidate.folder)
    if learnt.plugin:
        replace(learnt.plugin, base=None).save(candidate.plugin)
    else:
        model.save(candidate.model)


def _deliver(candidate: Folder, report: TrainingReport, snippet: str, run: TrainingRun) -> None:
    if not report.plugin:
        write_text(candidate.model / "README.md", render_training_card(report, snippet))
    remove(destination := run.folder / candidate.result.name)  # left by a run that was stopped just here
    candidate.result.replace(destination)
    write_text(run.page, render_training_page(report))
    run.finish(report)
