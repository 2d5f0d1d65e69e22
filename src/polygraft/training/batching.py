"""From examples to an endless, repeatable series of batches with little padding."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch

from polygraft.data.sampling import by_temperature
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
    mixes: bool = False  # True draws each row from a pool of its own, so that a batch has many directions

    @property
    def shares(self) -> np.ndarray:
        return by_temperature([pool.tokens for pool in self.pools], self.temperature)

    def __iter__(self) -> Iterator[Batch]:
        chooser, *shufflers = np.random.default_rng(self.seed).spawn(1 + len(self.pools))
        if self.mixes and len(self.pools) > 1:
            yield from self._mixed(chooser, shufflers)
        series = [_epochs(pool, self.tokens, rng) for pool, rng in zip(self.pools, shufflers, strict=True)]
        shares = self.shares
        while True:
            yield next(series[chooser.choice(len(series), p=shares)])

    def _mixed(self, chooser: np.random.Generator, shufflers: list[np.random.Generator]) -> Iterator[Batch]:
        joined, starts = Examples.join(self.pools), np.cumsum([0, *map(len, self.pools)])
        rows = [_shuffled(*bounds, rng) for bounds, rng in zip(pairwise(starts), shufflers, strict=True)]
        window = BATCHES_SORTED_TOGETHER * self.tokens * self.shares / [pool.tokens / len(pool) for pool in self.pools]
        while True:
            counts = chooser.multinomial(math.ceil(window.sum()), window / window.sum())
            drawn = [np.fromiter(own, int, count) for own, count in zip(rows, counts, strict=True)]
            yield from _in_batches(joined, chooser.permutation(np.concatenate(drawn)), self.tokens, chooser)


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
            yield from _in_batches(examples, window, tokens, rng)


def _shuffled(start: int, end: int, rng: np.random.Generator) -> Iterator[int]:
    while True:
        yield from start + rng.permutation(end - start)


def _in_batches(examples: Examples, indices: np.ndarray, tokens: int, rng: np.random.Generator) -> Iterator[Batch]:
    batches = _cut(examples, indices, tokens)
    return (Batch(examples, batches[choice]) for choice in rng.permutation(len(batches)))


def _cut(examples: Examples, indices: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Sort rows by length, and cut them into batches that hold equal numbers of target tokens."""
    indices = indices[np.argsort(_widths(examples, indices), kind="stable")]
    totals = np.cumsum(examples.target_lengths[indices])
    count = max(1, round(totals[-1] / tokens))
    cuts = np.searchsorted(totals, totals[-1] * np.arange(1, count) / count, side="right")
    return [part for part in np.split(indices, cuts) if len(part)]


def _widths(examples: Examples, indices: np.ndarray) -> np.ndarray:
    return np.maximum(examples.source_lengths[indices], examples.target_lengths[indices])
