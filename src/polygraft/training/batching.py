"""From examples to an endless, repeatable series of batches with little padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from polygraft.training.examples import Examples

BATCHES_SORTED_TOGETHER = 50  # more would save little padding, and make batches less random


@dataclass(frozen=True)
class Batch:
    """Some rows of a set of examples."""

    examples: Examples
    indices: np.ndarray

    @cached_property
    def tokens(self) -> int:
        return int(self.examples.target_lengths[self.indices].sum())

    @property
    def area(self) -> int:
        """Positions on the longer side, padding included: what memory depends on."""
        return len(self.indices) * int(_widths(self.examples, self.indices).max())

    def padded(self, column: str, pad: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and their mask, both [rows, longest]."""
        rows = self.examples.rows(column, self.indices)
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, pad, dtype=np.int64)
        ids[mask] = np.concatenate(rows)
        return torch.from_numpy(ids), torch.from_numpy(mask)

    def flat(self, column: str) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(self.examples.rows(column, self.indices)))

    def pieces(self, area: int) -> list["Batch"]:
        """The same rows, in as few batches as stay within `area`."""
        count = min(len(self.indices), -(-self.area // area))
        return [self] if count == 1 else [Batch(self.examples, part) for part in np.array_split(self.indices, count)]


@dataclass(frozen=True)
class Stream:
    """Batches of about `tokens` target tokens, each from one pool. A pool's share of them is p^(1/temperature)."""

    pools: Sequence[Examples]
    tokens: int
    seed: int
    temperature: float = 1.0

    @property
    def shares(self) -> np.ndarray:
        weights = np.array([pool.tokens for pool in self.pools], dtype=float) ** (1 / self.temperature)
        return weights / weights.sum()

    def __iter__(self) -> Iterator[Batch]:
        chooser, *shufflers = np.random.default_rng(self.seed).spawn(1 + len(self.pools))
        series = [_epochs(pool, self.tokens, rng) for pool, rng in zip(self.pools, shufflers, strict=True)]
        shares = self.shares
        while True:
            yield next(series[chooser.choice(len(series), p=shares)])


def by_length(examples: Examples, area: int) -> Iterator[Batch]:
    """Every row once, longest first so that a lack of memory shows at once, in batches within `area`."""
    widths = _widths(examples, np.arange(len(examples)))
    order = np.lexsort((-examples.source_lengths, -(widths // 4)))
    start = 0
    while start < len(order):
        size = max(1, area // int(widths[order[start]] // 4 * 4 + 3))
        yield Batch(examples, order[start : start + size])
        start += size


def _epochs(examples: Examples, tokens: int, rng: np.random.Generator) -> Iterator[Batch]:
    windows = max(1, examples.tokens // (tokens * BATCHES_SORTED_TOGETHER))
    while True:
        for window in np.array_split(rng.permutation(len(examples)), min(windows, len(examples))):
            batches = _cut(examples, window, tokens)
            for choice in rng.permutation(len(batches)):
                yield Batch(examples, batches[choice])


def _cut(examples: Examples, indices: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Sort rows by length, and cut them into batches that hold equal numbers of target tokens."""
    indices = indices[np.argsort(_widths(examples, indices), kind="stable")]
    totals = np.cumsum(examples.target_lengths[indices])
    count = max(1, round(totals[-1] / tokens))
    cuts = np.searchsorted(totals, totals[-1] * np.arange(1, count) / count, side="right")
    return [part for part in np.split(indices, cuts) if len(part)]


def _widths(examples: Examples, indices: np.ndarray) -> np.ndarray:
    return np.maximum(examples.source_lengths[indices], examples.target_lengths[indices])
