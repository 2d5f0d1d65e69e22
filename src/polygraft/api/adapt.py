"""Teach a model a bitext, keep the rest, and report on both."""

import json
import math
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from polygraft import team
from polygraft.api.adaptation.delivering import Candidate
from polygraft.api.adaptation.inputs import Inputs, read_inputs
from polygraft.api.adaptation.learning import Learnt, learn, trimmer
from polygraft.api.adaptation.preparing import audit_vocabulary, prepare_audit, prepare_job, references
from polygraft.api.running import Stopwatch, claimed
from polygraft.api.settings import Settings
from polygraft.core.errors import InputError
from polygraft.core.files import require_space, write_text
from polygraft.core.recipe import Recipe, read_recipe
from polygraft.core.results import Outcome, Report
from polygraft.core.runs import Run
from polygraft.data.reading import Data
from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.methods.registry import method_named
from polygraft.models.decoding import decoder_for
from polygraft.models.loading import load
from polygraft.retention.audit import Audit
from polygraft.retention.settling import settle
from polygraft.retention.verdict import judge
from polygraft.retention.writer import Writer
from polygraft.training.engine import Engine
from polygraft.training.hardware import GIB, Hardware
from polygraft.training.planning import Planner, Shape


def adapt(
    model: str | Path | None = None,
    data: Data | None = None,
    *,
    out: str | Path,
    recipe: str | Path | None = None,
    **settings: Any,
) -> Run:
    """Adapt `model` to `data`, and write the checkpoint, its report and its recipe to the folder `out`.

    `settings` are the fields of a recipe, such as `pair="de-fr"`, `method="lcca"` or `budget=1`, and they override
    those in the file `recipe`. Called again, it resumes a run that was stopped, and returns one that is finished.
    A run outside its budget is no error: see `run.report.verdict.within_budget`.
    """
    run = Run(Path(out).expanduser())
    run.check_usable()
    asked = Settings.gather(recipe, {"model": model, "data": data, **settings}).recipe(Recipe)
    method = method_named(asked.method, asked.options)
    if method.saves_plugin and (asked.add_language or asked.grow_vocabulary):
        raise InputError("A plug-in cannot hold new vocabulary. Leave out --add-language and --grow-vocabulary.")
    method.check()
    team.join()
    with TemporaryDirectory(prefix="polygraft-") as dropped:
        inputs = read_inputs(asked, Path(dropped))
        family = inputs.scope.family
        hardware = Hardware.find(allows_fp16=family.allows_fp16, precision=asked.precision, gib=asked.memory)
        if not run.is_finished:
            shape = Shape.of(family)
            Planner(shape, hardware, asked.fast, asked.shard).plan(method.least_trained(shape))
        with claimed(run, inputs.identity(asked) | {"options": _telling(method, run)}, dropped) as has_work:
            if has_work:
                _adapt(asked, method, inputs, hardware, run)
    return run


def _telling(method: Method, run: Run) -> object:
    """The options that tell this run from another. Defaults may have moved since it began, so its recipe decides."""
    dump = partial(method.model_dump, mode="json")
    if not run.recipe.exists():
        return dump(exclude_defaults=True)
    given, used = dump(exclude_unset=True, exclude_none=True), read_recipe(run.recipe).get("options", {})
    agrees = all(used.get(name) in (value, json.dumps(value)) for name, value in given.items())  # `true` is text there
    first = run.claimed.get("options")
    return first if agrees and isinstance(first, dict) and first.items() <= dump().items() else dump()


def _adapt(recipe: Recipe, method: Method, inputs: Inputs, hardware: Hardware, run: Run) -> None:
    seconds = Stopwatch()
    notes: list[str] = []
    shared = recipe.share / inputs.base_digest if recipe.share else run.work
    with seconds.timing("preparing"):
        model = load(inputs.checkpoint)
        size = model.network.num_parameters()
        grow = method.grows_vocabulary if recipe.grow_vocabulary is None else recipe.grow_vocabulary
        writer = Writer(
            partial(decoder_for, inputs.checkpoint, exact=not recipe.fast),
            shared / ("written" if recipe.fast else "exact"),
        )
        growth = audit_vocabulary(model, inputs, writer, grow=grow or bool(inputs.new_languages))
        engine = Engine(model, hardware, fast=recipe.fast, shard=recipe.shard)
        engine.grown_rows = growth.rows
        job = prepare_job(engine, inputs, writer, run, recipe.seed, notes)
        method = _resolve(method, job, recipe, run)
        shape = engine.planner.shape
        team.once(require_space, run.folder, shape.on_disk(method.least_trained(shape)), "This run")
        audit = prepare_audit(job, inputs, shared, rehearsed=method.rehearses)
    with seconds.timing("rehearsal and training"), hardware.watching_memory() as peak:
        learnt = learn(method, job, audit, inputs.lessons, recipe.budget)
    with seconds.timing("verifying"):
        candidate = Candidate(job, inputs, recipe.model)
        enforced = method.enforces_budget
        outcomes = _verify(candidate, audit, learnt, recipe.budget if enforced else math.inf, notes)
        test = references(inputs, inputs.test, "test")
        outcomes = [*audit.measure(candidate.transcripts, test), *outcomes]
        first_base = inputs.memory.first_base
        since_first = candidate.since(first_base, audit, test, notes) if first_base else []
    report = Report(
        version=version("polygraft"),
        method=method.name,
        base=recipe.model,
        base_licence=model.licence,
        family=model.family.name,
        directions=[str(direction) for direction in inputs.scope.taught],
        seed=recipe.seed,
        hardware=str(hardware),
        parameters_before=size,
        parameters_after=model.network.num_parameters(),
        parameters_trained=learnt.parameters,
        plugin=job.plugin is not None,
        verdict=judge(outcomes, recipe.budget, enforced=enforced),
        outcomes=outcomes,
        first_base=first_base,
        outcomes_since_first_base=since_first,
        corpora=inputs.accounts,
        vocabulary=growth.account,
        curves=learnt.curves,
        seconds=seconds,
        peak_gib=round(peak[0] / GIB, 2),
        notes=notes,
    )
    team.once(candidate.deliver, report, run)


def _verify(candidate: Candidate, audit: Audit, learnt: Learnt, budget: float, notes: list[str]) -> list[Outcome]:
    when_needed = cache(partial(trimmer, candidate.job, learnt))
    checks = partial(candidate.estimate, audit), partial(candidate.measure, audit)
    outcomes, caution = settle(lambda caution: when_needed().trim(caution), *checks, budget)
    if caution:
        notes.append(f"To forget less, the change was trimmed back towards the base, with caution {caution:g} of 1.")
    return outcomes


def _resolve(method: Method, job: Job, recipe: Recipe, run: Run) -> Method:
    """Choose the open options once. A resumed run keeps them, even on a machine that would choose others."""
    is_resumed = team.agreed(run.recipe.exists())
    options = read_recipe(run.recipe)["options"] if is_resumed else method.resolved(job).model_dump(mode="json")
    method = method_named(recipe.method, options)
    here = recipe.model_copy(update={"options": method.model_dump(mode="json"), "share": None})  # with today's paths
    team.wait()
    team.once(write_text, run.recipe, here.to_yaml())
    return method
