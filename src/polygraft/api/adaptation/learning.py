"""Run a method's stages, and note what they changed."""

from dataclasses import dataclass, field, replace
from functools import partial

import torch

from polygraft.api.lessons import Lesson
from polygraft.core.results import Curve
from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.modules.attachment import size_of
from polygraft.modules.new_rows import NewRows
from polygraft.retention.audit import Audit
from polygraft.retention.trimming import Trimmer
from polygraft.retention.verdict import budget_used, judge
from polygraft.training.checkpoints import on_disk
from polygraft.training.examples import Examples
from polygraft.training.loop import train
from polygraft.training.monitor import Reading
from polygraft.training.stage import Stage
from polygraft.training.teaching import mean_loss

NEW_ROWS_RATE = 4.0  # they start from next to nothing, and each is seen seldom
SAMPLED = 1000  # pairs that show the trimmer a layer's inputs


@dataclass
class Learnt:
    curves: list[Curve] = field(default_factory=list)
    parameters: int = 0  # the most that a stage trained
    changes: dict[str, torch.Tensor] = field(default_factory=dict)  # of the base's own weights; mapped from disk
    new: list[Examples] = field(default_factory=list)  # what the last stage learnt from
    old: list[Examples] = field(default_factory=list)  # and what it rehearsed


def learn(method: Method, job: Job, audit: Audit, lessons: list[Lesson], budget: float) -> Learnt:
    model, engine, learnt = job.model, job.engine, Learnt()
    validation = [job.encoded(lesson.validation) for lesson in lessons]
    stock = dict(model.network.named_parameters())
    new_rows = NewRows(model, engine.grown_rows) if engine.grown_rows else None

    def monitor(stage: Stage) -> Reading:
        used = budget_used(judge(audit.glimpse(engine), budget, enforced=True)) if stage.restraint else 0.0
        return Reading(mean_loss(engine, *validation), used)

    origins: dict[str, torch.Tensor] = {}
    engine.head.new_rows = new_rows
    for number, stage in enumerate(method.stages(job)):
        job.rehearsal.writer.close()
        if method.enforces_budget:
            untouched = {name: stock[name] for name in stage.parameters if name in stock and name not in origins}
            origins |= on_disk(untouched, job.folder / f"origin-{number}.pt")
        stage = _with_rows(stage, job, new_rows, method.schedule[2]) if new_rows else stage
        history = train(engine, stage, partial(monitor, stage), job.folder / f"stage-{number}", job.seed)
        learnt.curves += history.curves_of(stage)
        learnt.new = [pool for term in stage.terms if not term.restrains for pool in term.stream.pools]
        learnt.old = [pool for term in stage.terms if term.restrains for pool in term.stream.pools]
        learnt.parameters = max(learnt.parameters, stage.size)
    learnt.changes = {name: origin.neg_().add_(stock[name]) for name, origin in origins.items()}
    if new_rows:
        new_rows.fold(model)
        engine.head.new_rows = None
    return learnt


def trimmer(job: Job, learnt: Learnt) -> Trimmer:
    def sample(pools: list[Examples]) -> Examples:
        pairs = (Examples(pool.table.select(["source", "target"])) for pool in pools)
        return Examples.join(pool.sample(-(-SAMPLED // len(pools)), job.seed) for pool in pairs)

    old = sample(learnt.old) if learnt.old else job.old_examples(SAMPLED // 2)
    return Trimmer(job.engine, learnt.changes, sample(learnt.new), old, job.folder / "trimming")


def _with_rows(stage: Stage, job: Job, new_rows: NewRows, rate: float) -> Stage:
    parameters = job.named(new_rows.parameters())
    sizes = [size_of(table) / job.typical_size for table in job.model.embeddings()]
    rates = {name: NEW_ROWS_RATE * rate * size for name, size in zip(parameters, sizes, strict=True)}
    return replace(stage, parameters={**stage.parameters, **parameters}, rates={**stage.rates, **rates})
