"""Sentence pairs in one direction, held in Arrow arrays that may be mapped from a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_128

from polygraft.core.languages import Direction
from polygraft.data.column import TEXT, Column

CHUNK = 4096  # pairs handled at once: enough to hide the cost of a call, few enough to stay in the processor's cache

Indices = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True, eq=False, repr=False)
class Bitext:
    """A view of some rows of two columns of text. Selecting, sampling and reversing copy no text."""

    direction: Direction
    _columns: tuple[Column, Column]
    _rows: NDArray[np.int64]

    @classmethod
    def of(cls, direction: Direction, sources: Sequence[str], targets: Sequence[str]) -> Self:
        if len(sources) != len(targets):
            raise ValueError(f"{len(sources)} sources but {len(targets)} targets")
        source, target = (Column([pa.array(side, TEXT)]) for side in (sources, targets))
        return cls(direction, (source, target), np.arange(len(sources)))

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Bitext {self.direction}, {len(self):,} pairs>"

    @cached_property
    def sources(self) -> list[str]:
        """Every source in memory; use `chunks` for a large set."""
        return self._columns[0].take(self._rows).to_pylist()

    @cached_property
    def targets(self) -> list[str]:
        return self._columns[1].take(self._rows).to_pylist()

    def arrays(self, size: int = CHUNK) -> Iterator[tuple[pa.Array, pa.Array]]:
        """Sources and targets in order, `size` pairs at a time."""
        for start in range(0, len(self), size):
            sources, targets = (column.take(self._rows[start : start + size]) for column in self._columns)
            yield sources, targets

    def chunks(self, size: int = CHUNK) -> Iterator[tuple[list[str], list[str]]]:
        """As `arrays`, in Python's strings."""
        return ((sources.to_pylist(), targets.to_pylist()) for sources, targets in self.arrays(size))

    def take(self, indices: Indices) -> Self:
        return replace(self, _rows=self._rows[np.asarray(indices, dtype=np.int64)])

    def sample(self, n: int, seed: int) -> Self:
        """`n` pairs drawn without replacement and left in their order, or all if there are no more."""
        if n >= len(self):
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), n, replace=False)))

    def reversed(self) -> Self:
        return replace(self, direction=self.direction.reversed(), _columns=self._columns[::-1])

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the direction, the text and its order."""
        digest = xxh3_128(str(self.direction).encode())
        for sides in self.arrays():
            for side in sides:
                lengths = pc.binary_length(side).to_numpy()
                digest.update(lengths.tobytes())
                digest.update(side.buffers()[2][: lengths.sum()])
        return digest.hexdigest()
