"""The output layer, which with a large vocabulary is half of a training step unless it is shortened."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from polygraft.models.model import Model
from polygraft.modules.new_rows import NewRows
from polygraft.training.batching import Batch
from polygraft.training.examples import Examples

FREQUENT = 3072  # the commonest tokens of a pool, which every shortlist has
SAMPLED = 2048  # tokens drawn to stand in for all the rest
WORTH_SHORTENING = 4 * (FREQUENT + SAMPLED)
LOGITS_AT_ONCE = 1 << 22  # when measuring over the whole vocabulary
IN_CACHE = 1 << 19  # logits that a CPU normalises at once
BLOCK = 128  # tokens, in the search for the likeliest


@dataclass(frozen=True)
class Shortlist:
    """The tokens that a softmax runs over. `log_weights` counts each sampled one for all that it stands in for."""

    tokens: torch.Tensor  # [columns], ascending
    log_weights: torch.Tensor  # [columns]

    @classmethod
    def around(cls, needed: torch.Tensor, vocabulary: int, generator: torch.Generator) -> "Shortlist":
        chosen = torch.zeros(vocabulary, dtype=torch.bool).index_fill_(0, needed.long(), True)
        others = (~chosen).nonzero().squeeze(1)
        sampled = others[torch.randperm(len(others), generator=generator)[:SAMPLED]]
        log_weights = torch.zeros(vocabulary)
        log_weights[sampled] = math.log(len(others) / len(sampled)) if len(sampled) else 0.0
        tokens = chosen.index_fill_(0, sampled, True).nonzero().squeeze(1)
        return cls(tokens, log_weights[tokens])


class Head:
    """Hidden states to logits, over the vocabulary or a shortlist of it."""

    def __init__(self, model: Model, *, shorten: bool) -> None:
        self.model = model
        self.vocabulary = len(model.head_weight)
        self.shorten = shorten and self.vocabulary > WORTH_SHORTENING
        self.new_rows: NewRows | None = None
        self.frozen: torch.Tensor | None = None  # a copy of the weight to compute with, while it does not train
        self._frequent: dict[int, tuple[Examples, torch.Tensor]] = {}

    def shortlist(self, batch: Batch, generator: torch.Generator) -> Shortlist | None:
        """All that the batch may be taught or tempted to copy, its pool's frequent tokens, and a sample of the rest."""
        if not self.shorten:
            return None
        needed = [batch.flat(column) for column in ("source", "target", "ids") if column in batch.examples]
        needed.append(self._frequent_in(batch.examples))
        if self.new_rows:
            needed.append(self.new_rows.rows.cpu())
        return Shortlist.around(torch.cat(needed), self.vocabulary, generator)

    @property
    def weight(self) -> torch.Tensor:
        return self.model.head_weight if self.frozen is None else self.frozen

    def logits(self, hidden: torch.Tensor, shortlist: Shortlist | None = None) -> torch.Tensor:
        """[positions, width] to [positions, columns]."""
        weight, bias = self.weight, self.model.head_bias
        if shortlist:
            both = shortlist.tokens, shortlist.log_weights
            tokens, log_weights = (each.to(hidden.device, non_blocking=True) for each in both)
            weight, bias = weight[tokens], log_weights if bias is None else bias[tokens] + log_weights
        logits = functional.linear(hidden, weight, bias)
        if self.new_rows:
            rows, change = self.new_rows.of_head
            logits = logits.index_add(1, columns_of(rows, shortlist), functional.linear(hidden, change))
        return logits

    def _frequent_in(self, pool: Examples) -> torch.Tensor:
        if id(pool) not in self._frequent:
            sample = Batch(pool, np.linspace(0, len(pool) - 1, min(len(pool), 5000), dtype=int))
            seen = torch.cat([sample.flat(column) for column in ("target", "ids") if column in pool])
            counts = torch.bincount(seen, minlength=self.vocabulary)
            self._frequent[id(pool)] = pool, counts.argsort(descending=True, stable=True)[:FREQUENT]
        return self._frequent[id(pool)][1]


def columns_of(ids: torch.Tensor, shortlist: Shortlist | None) -> torch.Tensor:
    return (
        torch.searchsorted(shortlist.tokens.to(ids.device, non_blocking=True), ids.contiguous()) if shortlist else ids
    )


def picked(logits: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    """`logits.log_softmax(-1).gather(1, columns)` in float32, with no float32 copy of all the logits."""
    return _Picked.apply(logits, columns)


class _Picked(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(logits, columns)
        parts = _in_parts(logits, columns)
        return torch.cat([part.float().log_softmax(-1).gather(1, wanted) for part, wanted in parts])

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        logits, columns = context.saved_tensors
        result = torch.empty_like(logits)
        for part, wanted, incoming, outgoing in _in_parts(logits, columns, gradient, result):
            spread = part.float().softmax(-1).mul_(-incoming.sum(1, keepdim=True))
            outgoing.copy_(spread.scatter_add_(1, wanted, incoming))
        return result, None


def _in_parts(logits: torch.Tensor, *others: torch.Tensor) -> Iterator[tuple[torch.Tensor, ...]]:
    numbers = IN_CACHE if logits.device.type == "cpu" else 128 * IN_CACHE
    rows = max(torch.get_num_threads(), numbers // logits.shape[1])
    return zip(*(tensor.split(rows) for tensor in (logits, *others)), strict=True)


def likeliest(logits: torch.Tensor, count: int) -> torch.Tensor:
    """`logits.topk(count).indices`, searching only the blocks with the highest peaks, and the last, partial one."""
    blocked = logits.shape[1] // BLOCK * BLOCK
    if blocked <= 2 * count * BLOCK:
        return logits.topk(count).indices
    blocks = logits[:, :blocked].unflatten(1, (-1, BLOCK)).amax(-1).topk(count).indices
    inside = (blocks[..., None] * BLOCK + torch.arange(BLOCK, device=logits.device)).flatten(1)
    columns = torch.cat(
        [inside, torch.arange(blocked, logits.shape[1], device=logits.device).expand(len(logits), -1)], 1
    )
    return columns.gather(1, logits.gather(1, columns).topk(count).indices)
