"""One optimizer step: gradients accumulated over pieces and processes, clipped and applied."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

import torch
from torch import nn

from polygraft import team
from polygraft.core.errors import PolygraftError, is_out_of_memory
from polygraft.core.progress import log
from polygraft.training.batching import Batch
from polygraft.training.engine import Engine, Pass
from polygraft.training.placing import is_shard, whole
from polygraft.training.stage import Stage

Losses = dict[str, torch.Tensor]
LARGEST_NORM = 1.0


class Trainer:
    def __init__(self, engine: Engine, stage: Stage, parameters: Mapping[str, nn.Parameter]) -> None:
        self.engine, self.stage, self.parameters = engine, stage, parameters
        by_rate = defaultdict(list)  # one kernel steps a whole group
        for name, parameter in parameters.items():
            by_rate[stage.rates[name], is_shard(parameter)].append(parameter)
        groups = [{"params": group, "peak": rate} for (rate, _), group in by_rate.items()]
        self.optimizer = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        self.scaler = torch.GradScaler(engine.hardware.device.type, enabled=engine.hardware.precision == "fp16")

    @classmethod
    @contextmanager
    def of(cls, engine: Engine, stage: Stage) -> Iterator[Self]:
        with engine.training(stage.parameters, may_shard=stage.may_shard) as parameters:
            yield cls(engine, stage, parameters)

    def step(self, batches: Sequence[Batch], step: int, restraint: float, seed: int) -> dict[str, float]:
        """Learn from one batch of each term, and return the losses."""
        losses = self._gradients_within_memory(batches, restraint, hash((seed, step)))
        self._add_up(losses)
        if self.stage.penalty:
            penalty = self.stage.penalty()
            self.scaler.scale(restraint * penalty).backward()
            losses["penalty"] = penalty.detach()
        for table in self.engine.model.embeddings() if self.engine.model.frozen_rows else ():
            if table.grad is not None:
                table.grad[self.engine.model.frozen_rows] = 0
        self.scaler.unscale_(self.optimizer)
        norm = self._norm()
        *values, length = torch.stack([*losses.values(), norm]).tolist()  # the step's one wait for the device
        # Under loss scaling a gradient may overflow: the scaler then skips the step and lowers its scale.
        if not math.isfinite(sum(values) + (0 if self.scaler.is_enabled() else length)):
            raise PolygraftError(
                f"The loss is no longer finite at step {step + 1} of {self.stage.name}, and no model was saved. "
                "Start a new run with a lower learning rate, or with --precision fp32."
            )
        for kind in filter(None, self._gradients_by_kind().values()) if length > LARGEST_NORM else ():
            torch._foreach_mul_(kind, LARGEST_NORM / length)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self.stage.rate_at(step) * self.stage.pace(restraint)
        if self.stage.before_step:
            self.stage.before_step()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        if self.stage.after_step:
            self.stage.after_step()
        return dict(zip(losses, values, strict=True))

    def _gradients_within_memory(self, batches: Sequence[Batch], restraint: float, seed: int) -> Losses:
        while True:
            try:
                return self._gradients(batches, restraint, seed)
            except (RuntimeError, MemoryError) as error:
                if not (isinstance(error, torch.OutOfMemoryError) or is_out_of_memory(error)):
                    raise
                pieces = (piece for batch in batches for piece in batch.pieces(self.engine.area))
                if team.size() > 1 or all(len(piece.indices) == 1 for piece in pieces):  # the others cannot turn back
                    raise PolygraftError(
                        "Out of memory. Repeat the command with a lower --memory, and it goes on from its checkpoint."
                    ) from error
            self.engine.area = min(self.engine.area, max(batch.area for batch in batches)) // 2
            log.warning("Out of memory: going on with %d positions at a time", self.engine.area)

    def _gradients(self, batches: Sequence[Batch], restraint: float, seed: int) -> Losses:
        engine, generator = self.engine, torch.manual_seed(seed)
        losses: Losses = defaultdict(lambda: torch.zeros((), device=engine.hardware.device))
        self.optimizer.zero_grad()
        engine.model.network.train(self.stage.dropout)
        for term, batch in zip(self.stage.terms, batches, strict=True):
            shortlist = engine.head.shortlist(batch, generator)
            for piece, share in self._own_pieces(term.rewrite(batch) if term.rewrite else batch):
                forward = Pass(engine, piece, shortlist, term.tap)
                with engine.hardware.autocast():
                    values = {name: term.share * share * loss(forward) for name, (_, loss) in term.losses.items()}
                total = torch.stack([term.losses[name][0] * value for name, value in values.items()]).sum()
                self.scaler.scale(total * (restraint if term.restrains else 1.0)).backward()
                for name, value in values.items():
                    losses[name] += value.detach()
        engine.model.network.eval()
        return losses

    def _own_pieces(self, batch: Batch) -> Iterator[tuple[Batch, float]]:
        """This process's rows of each piece, and their share of the batch. With no rows, it still has to keep step."""
        for piece in batch.pieces(self.engine.area * team.size()):
            rows = piece.indices[team.rank() :: team.size()]
            own = Batch(batch.examples, rows if len(rows) else piece.indices[:1])
            yield own, self.engine.share(own, batch) if len(rows) else 0.0

    def _add_up(self, losses: Losses) -> None:
        gradients = self._gradients_by_kind()
        team.add_up([*gradients[False], *losses.values()])
        for shard in gradients[True]:  # FSDP has taken their mean
            shard.mul_(team.size())

    def _norm(self) -> torch.Tensor:
        kinds = filter(None, self._gradients_by_kind().values())
        return torch.stack([whole(nn.utils.get_total_norm(kind, foreach=True)) for kind in kinds]).norm()

    def _gradients_by_kind(self) -> dict[bool, list[torch.Tensor]]:
        """Whole ones under False, and shards under True."""
        gradients = [parameter.grad for parameter in self.parameters.values() if parameter.grad is not None]
        return {kind: [each for each in gradients if is_shard(each) == kind] for kind in (False, True)}
