"""The output layer, which with a large vocabulary is half of a training step unless it is shortened."""

import math
from dataclasses import dataclass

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
    """Hidden states to log-probabilities, over the vocabulary or a shortlist of it."""

    def __init__(self, model: Model, *, shorten: bool) -> None:
        self.model = model
        self.vocabulary = len(model.head_weight)
        self.shorten = shorten and self.vocabulary > WORTH_SHORTENING
        self.new_rows: NewRows | None = None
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

    def logits(self, hidden: torch.Tensor, shortlist: Shortlist | None = None) -> torch.Tensor:
        """[positions, width] to [positions, columns]."""
        weight: torch.Tensor = self.model.head_weight
        bias = self.model.head_bias
        if shortlist:
            tokens, log_weights = shortlist.tokens.to(hidden.device), shortlist.log_weights.to(hidden.device)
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
    return torch.searchsorted(shortlist.tokens.to(ids.device), ids.contiguous()) if shortlist else ids
