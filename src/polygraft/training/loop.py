"""The one training loop."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import torch

from polygraft.core.errors import PolygraftError
from polygraft.core.progress import log, progress
from polygraft.training.batching import Batch
from polygraft.training.checkpoints import Checkpoints
from polygraft.training.engine import Engine, Pass
from polygraft.training.monitor import History, Reading
from polygraft.training.stage import Stage

CHECKS = 6  # in a stage; more in a long one
MOST_STEPS_BETWEEN_CHECKS = 2000
SECONDS_BETWEEN_CHECKPOINTS = 300


def train(engine: Engine, stage: Stage, monitor: Callable[[], Reading], folder: Path, seed: int) -> History:
    """Run a stage, or the part of it that `folder` does not hold yet, and leave the best weights in the model."""
    with engine.working(stage.parameters.values()):
        trainer = Trainer(engine, stage)
        checkpoints = Checkpoints(folder, stage.parameters, [trainer.optimizer, trainer.scaler])
        history = checkpoints.resume() or History.begin(stage, monitor())
        if history.step and not history.finished:
            log.info("%s: going on from step %d of %d", stage.name, history.step, stage.steps)
        draws = islice(zip(*(term.stream for term in stage.terms), strict=True), history.step, None)
        interval = min(max(1, stage.steps // (stage.checks or CHECKS)), MOST_STEPS_BETWEEN_CHECKS)
        saved = time.monotonic()
        with progress(stage.name, stage.steps - history.step) as advance:
            while not history.finished:
                history.add(trainer.step(next(draws), history.step, history.restraint, seed))
                advance(1)
                due = (stage.steps - history.step) % interval == 0 and history.step * 2 >= interval
                if due:
                    history.check(stage, monitor())
                if due or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
                    checkpoints.save(history)
                    saved = time.monotonic()
        checkpoints.restore_best(history)
    return history


class Trainer:
    """Takes optimizer steps."""

    def __init__(self, engine: Engine, stage: Stage) -> None:
        self.engine, self.stage = engine, stage
        groups = [{"params": [parameter]} for parameter in stage.parameters.values()]
        self.optimizer = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        self.scaler = torch.GradScaler(engine.hardware.device.type, enabled=engine.hardware.precision == "fp16")

    def step(self, batches: Sequence[Batch], step: int, restraint: float, seed: int) -> dict[str, float]:
        """Learn from one batch of each term, and return the losses."""
        losses = self._gradients_within_memory(batches, restraint, hash((seed, step)))
        for table in self.engine.model.embeddings():
            if table.grad is not None:
                table.grad[self.engine.model.frozen_rows] = 0
        self.scaler.unscale_(self.optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self.stage.parameters.values(), 1.0, foreach=True)
        # Under loss scaling a gradient may overflow: the scaler then skips the step and lowers its scale.
        if not torch.stack([*losses.values(), *([] if self.scaler.is_enabled() else [norm])]).isfinite().all():
            raise PolygraftError(
                f"The loss is no longer finite at step {step + 1} of {self.stage.name}, and no model was saved. "
                "Start a new run with a lower learning rate, or with --precision fp32."
            )
        for name, group in zip(self.stage.parameters, self.optimizer.param_groups, strict=True):
            group["lr"] = self.stage.rates[name] * self.stage.rate_at(step) * self.stage.pace(restraint)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return {name: float(value) for name, value in losses.items()}

    def _gradients_within_memory(
        self, batches: Sequence[Batch], restraint: float, seed: int
    ) -> dict[str, torch.Tensor]:
        while True:
            try:
                return self._gradients(batches, restraint, seed)
            except torch.OutOfMemoryError as error:
                if all(len(piece.indices) == 1 for batch in batches for piece in batch.pieces(self.engine.area)):
                    raise PolygraftError("One sentence does not fit in memory. Train fewer layers.") from error
            self.engine.area = min(self.engine.area, max(batch.area for batch in batches)) // 2
            log.warning("Out of memory: going on with %d positions at a time", self.engine.area)

    def _gradients(self, batches: Sequence[Batch], restraint: float, seed: int) -> dict[str, torch.Tensor]:
        engine, generator = self.engine, torch.manual_seed(seed)
        losses: dict[str, torch.Tensor] = defaultdict(lambda: torch.zeros((), device=engine.hardware.device))
        self.optimizer.zero_grad()
        engine.model.network.train(self.stage.dropout)
        for term, batch in zip(self.stage.terms, batches, strict=True):
            shortlist = engine.head.shortlist(batch, generator)
            for piece in batch.pieces(engine.area):
                forward, share = Pass(engine, piece, shortlist, term.tap), engine.share(piece, batch)
                with engine.hardware.autocast():
                    values = {name: share * loss(forward) for name, (_, loss) in term.losses.items()}
                total = torch.stack([term.losses[name][0] * value for name, value in values.items()]).sum()
                self.scaler.scale(total * (restraint if term.restrains else 1.0)).backward()
                for name, value in values.items():
                    losses[name] += value.detach()
        if self.stage.penalty:
            penalty = self.stage.penalty()
            self.scaler.scale(restraint * penalty).backward()
            losses["penalty"] = penalty.detach()
        engine.model.network.eval()
        return losses
