"""Run a method's stages, then move the result back towards the base as far as the budget needs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import torch

from polygraft.api.adaptation.memory import Lesson
from polygraft.core.progress import log
from polygraft.core.results import Curve, Outcome
from polygraft.methods.base import Job, Method, size_of, typical_size
from polygraft.modules.new_rows import NewRows
from polygraft.retention.audit import Audit
from polygraft.retention.verdict import budget_used, judge
from polygraft.training.examples import Examples
from polygraft.training.loop import train
from polygraft.training.monitor import Reading
from polygraft.training.stage import Stage
from polygraft.training.teaching import mean_loss

NEW_ROWS_RATE = 4.0  # they start from next to nothing, and each is seen seldom
LEAST_SHARE = 0.5  # of the change: any further back, and the run would have little to show


@dataclass
class Learnt:
    curves: list[Curve] = field(default_factory=list)
    parameters: int = 0  # the most that a stage trained
    changes: dict[str, torch.Tensor] = field(default_factory=dict)  # of the base's own weights; mapped from disk


def learn(method: Method, job: Job, audit: Audit, lessons: list[Lesson], budget: float, rows: list[int]) -> Learnt:
    model, engine, learnt = job.model, job.engine, Learnt()
    parts = (lesson.validation for lesson in lessons)
    validation = Examples.join(
        Examples.encode(model.family, each.direction, each.sources, each.targets) for each in parts
    )
    stock = dict(model.network.named_parameters())
    new_rows = NewRows(model, rows) if rows else None

    def monitor(stage: Stage) -> Reading:
        used = budget_used(judge(audit.glimpse(engine), budget, enforced=True)) if stage.restraint else 0.0
        return Reading(mean_loss(engine, validation.fitting(model.family)), used)

    origins: dict[str, torch.Tensor] = {}
    engine.head.new_rows = new_rows
    for number, stage in enumerate(method.stages(job)):
        job.rehearsal.writer.close()
        untouched = {name: stock[name] for name in stage.parameters if name in stock and name not in origins}
        origins |= _on_disk(untouched, job.folder / f"origin-{number}.pt")
        stage = _with_rows(stage, job, new_rows, method.schedule[2]) if new_rows else stage
        trained = sum(parameter.numel() for parameter in stage.parameters.values())
        log.info("%s: %d steps on %s weights (%s)", stage.name, stage.steps, f"{trained:,}", engine.hardware)
        history = train(engine, stage, partial(monitor, stage), job.folder / f"stage-{number}", job.seed)
        learnt.curves += [Curve(stage=stage.name, name=name, points=points) for name, points in history.curves.items()]
        learnt.parameters = max(learnt.parameters, trained)
    learnt.changes = {name: origin.neg_().add_(stock[name]) for name, origin in origins.items()}
    if new_rows:
        new_rows.fold(model)
        engine.head.new_rows = None
    return learnt


def settle(
    network: torch.nn.Module, changes: dict[str, torch.Tensor], verify: Callable[[], list[Outcome]], budget: float
) -> tuple[list[Outcome], float]:
    """Scale the changes down until `verify` is content. Returns its last outcomes, and the share that is left."""
    weights, share = dict(network.named_parameters()), 1.0
    while True:
        outcomes = verify()
        used = budget_used(judge(outcomes, budget, enforced=True))
        if used <= 1 or share <= LEAST_SHARE or not changes:
            return outcomes, share
        smaller = max(LEAST_SHARE, share * max(0.8 if used < 10 else 0.0, 0.98 / used**0.5))
        log.info("Forgetting is at %.0f%% of the budget: keeping %.0f%% of the change", 100 * used, 100 * smaller)
        for name, change in changes.items():
            weights[name].data.sub_(change, alpha=share - smaller)
        share = smaller


def _with_rows(stage: Stage, job: Job, new_rows: NewRows, rate: float) -> Stage:
    parameters = job.named(new_rows.parameters())
    sizes = [size_of(table) / typical_size(job.model) for table in job.model.embeddings()]
    rates = {name: NEW_ROWS_RATE * rate * size for name, size in zip(parameters, sizes, strict=True)}
    return replace(stage, parameters={**stage.parameters, **parameters}, rates={**stage.rates, **rates})


def _on_disk(weights: dict[str, torch.nn.Parameter], path: Path) -> dict[str, torch.Tensor]:
    """A copy that takes no memory until it is used."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        torch.save({name: weight.detach() for name, weight in weights.items()}, file)
    return torch.load(path, mmap=True, weights_only=True)
