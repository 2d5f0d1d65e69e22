"""A model on its hardware: forward passes for training and for measuring."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import nn

from polygraft.core.progress import log
from polygraft.models.model import Model
from polygraft.training.batching import Batch
from polygraft.training.hardware import Hardware
from polygraft.training.head import LOGITS_AT_ONCE, Head, Shortlist, columns_of, picked
from polygraft.training.host import release_free_memory
from polygraft.training.placing import recomputing, sharded, shrunk, working_copy
from polygraft.training.planning import Planner, Shape


class Engine:
    def __init__(self, model: Model, hardware: Hardware, *, fast: bool = True, shard: bool | None = None) -> None:
        self.model, self.hardware, self.fast = model, hardware, fast
        self.planner = Planner(Shape.of(model.family), hardware, fast, shard)
        self.area = self.planner.largest_area  # the most positions, padding included, that go through at once
        self.grown_rows: list[int] = []  # the ids of the tokens that this run added
        self.head = Head(model, shorten=fast)
        self._tags = torch.tensor(sorted(model.family.control - {model.family.eos}))
        if hardware.device.type == "cpu":  # on sentences, the fused kernel's backward pass is ten times slower
            model.attend_eagerly()

    def predicted(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Labels [rows, longest], and which of them count: a target tag is given, never predicted."""
        ids, mask = batch.padded("target", self.model.family.pad)
        mask[:, 0] &= ~torch.isin(ids[:, 0], self._tags)
        return ids, mask

    def share(self, piece: Batch, batch: Batch) -> float:
        """A piece's weight when gradients accumulate: its share of the tokens that the batch predicts."""
        is_all = len(piece.indices) == len(batch.indices)
        return 1.0 if is_all else float(self.predicted(piece)[1].sum() / self.predicted(batch)[1].sum())

    @contextmanager
    def working(self, trainable: Iterable[nn.Parameter] = (), *, moved: bool = True) -> Iterator[None]:
        """Put the model on its device with only `trainable` unfrozen. Frozen weights come back bit-identical."""
        model, hardware, unfrozen = self.model, self.hardware, set(trainable)
        frozen = {module.weight for module in model.network.modules() if isinstance(module, nn.Linear) and self.fast}
        release_free_memory()
        try:
            with shrunk(frozen - {*unfrozen, *model.embeddings()}, hardware.device, hardware.dtype):
                if model.head_weight in frozen - unfrozen:
                    self.head.frozen = working_copy(model.head_weight.data, hardware.device, hardware.dtype)
                if moved:
                    model.network.to(hardware.device)
                for parameter in model.network.parameters():
                    parameter.requires_grad_(parameter in unfrozen)
                yield
        finally:
            self.head.frozen = None
            model.network.zero_grad()
            model.network.requires_grad_(False).eval().cpu()
            release_free_memory()
            torch.cuda.empty_cache()  # CTranslate2 has its own allocator

    @contextmanager
    def training(
        self, parameters: Mapping[str, nn.Parameter], *, may_shard: bool
    ) -> Iterator[Mapping[str, nn.Parameter]]:
        """`working`, in whichever way fits the memory. Yields the parameters to optimize."""
        plan = self.planner.plan(sum(parameter.numel() for parameter in parameters.values()), may_shard=may_shard)
        log.debug("%s", plan)
        with ExitStack() as stack:
            stack.callback(setattr, self, "area", self.area)
            self.area = plan.area if self.area == self.planner.largest_area else min(self.area, plan.area)
            stack.enter_context(self.working(parameters.values(), moved=not plan.sharded))
            if plan.recomputes:
                stack.enter_context(recomputing(self.model))
            yield (
                stack.enter_context(sharded(self.model, parameters, self.hardware.device))
                if plan.sharded
                else parameters
            )


@dataclass
class Pass:
    """One batch's way through the model. Each part is computed when a loss first asks for it."""

    engine: Engine
    batch: Batch
    shortlist: Shortlist | None = None
    tap: nn.Module | None = None  # an encoder module whose output a loss wants

    def __post_init__(self) -> None:
        self.engine.model.route(self.batch.examples.direction)

    def encode(self, column: str) -> "Encoded":
        model, tapped = self.engine.model, []
        ids, mask = map(self.sent, self.batch.padded(column, model.family.pad))
        hook = self.tap and self.tap.register_forward_hook(lambda _module, _inputs, output: tapped.append(output))
        try:
            states = model.encode(ids, mask)
        finally:
            if hook:
                hook.remove()
        return Encoded(states, mask, tapped[0] if tapped else states)

    @property
    def device(self) -> torch.device:
        return self.engine.hardware.device

    def sent(self, tensor: torch.Tensor) -> torch.Tensor:
        """On the device, without waiting for the work that it has queued."""
        return tensor.to(self.device, non_blocking=True)

    @cached_property
    def source(self) -> "Encoded":
        return self.encode("source")

    @cached_property
    def _labels(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.engine.predicted(self.batch)

    @property
    def predicted(self) -> torch.Tensor:
        """[rows, longest], on the CPU: the target positions that count."""
        return self._labels[1]

    @cached_property
    def labels(self) -> torch.Tensor:
        """[positions]"""
        return self.sent(self._labels[0][self.predicted])

    @cached_property
    def hidden(self) -> torch.Tensor:
        """[positions, width]"""
        model, labels = self.engine.model, self._labels[0]
        inputs = torch.cat([torch.full_like(labels[:, :1], model.family.start), labels[:, :-1]], dim=1)
        hidden = model.decode(self.sent(inputs), self.source.states, self.source.mask)
        return hidden.flatten(0, 1).index_select(0, self.sent(self.predicted.flatten().nonzero().squeeze(1)))

    @cached_property
    def wanted(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Token ids and the probabilities to give them, both [positions, k]: a teacher's, or else the labels'."""
        if "ids" not in self.batch.examples:
            return self.labels[:, None], torch.ones_like(self.labels[:, None], dtype=torch.float32)
        ids, probs = (self.sent(self.batch.flat(name)).view(len(self.labels), -1) for name in ("ids", "probs"))
        return ids.long(), probs

    def log_probs(self, ids: torch.Tensor) -> torch.Tensor:
        """The model's log-probabilities of `ids`, [positions, k]."""
        columns = columns_of(ids, self.shortlist)
        return torch.cat([picked(part, columns[rows]) for rows, part in self.logits()])

    def logits(self) -> Iterator[tuple[slice, torch.Tensor]]:
        """[some positions, columns], in parts that keep memory flat where no gradient needs them."""
        head, positions = self.engine.head, len(self.hidden)
        size = positions if torch.is_grad_enabled() else max(256, LOGITS_AT_ONCE // head.vocabulary)
        for start in range(0, positions, size):
            rows = slice(start, start + size)
            yield rows, head.logits(self.hidden[rows], self.shortlist)


@dataclass(frozen=True)
class Encoded:
    states: torch.Tensor  # [rows, longest, width]
    mask: torch.Tensor  # [rows, longest]
    tapped: torch.Tensor  # like states
