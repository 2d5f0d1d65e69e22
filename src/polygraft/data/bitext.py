"""Sentence pairs in one direction, held in Arrow arrays that may be mapped from a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_128

from polygraft.core.languages import Direction

TEXT = pa.large_string()
CHUNK = 4096  # pairs handled at once: enough to hide the cost of a call, few enough to stay in the processor's cache

Indices = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True, eq=False, repr=False)
class Bitext:
    """A view of some rows of two columns of text. Selecting, sampling and reversing copy no text."""

    direction: Direction
    _columns: tuple[pa.ChunkedArray, pa.ChunkedArray]
    _rows: NDArray[np.int64]
    _release: Callable[[], None] | None = None  # hands the mapped pages that were read back to the system

    @classmethod
    def of(cls, direction: Direction, sources: Sequence[str], targets: Sequence[str]) -> Self:
        if len(sources) != len(targets):
            raise ValueError(f"{len(sources)} sources but {len(targets)} targets")
        source, target = (pa.chunked_array([pa.array(side, TEXT)]) for side in (sources, targets))
        return cls(direction, (source, target), np.arange(len(sources)))

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Bitext {self.direction}, {len(self):,} pairs>"

    @cached_property
    def sources(self) -> list[str]:
        """Every source in memory; use `chunks` for a large set."""
        return _gather(self._columns[0], self._rows).to_pylist()

    @cached_property
    def targets(self) -> list[str]:
        return _gather(self._columns[1], self._rows).to_pylist()

    def arrays(self, size: int = CHUNK) -> Iterator[tuple[pa.Array, pa.Array]]:
        """Sources and targets in order, `size` pairs at a time."""
        for start in range(0, len(self), size):
            sources, targets = (_gather(column, self._rows[start : start + size]) for column in self._columns)
            if self._release:
                self._release()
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


def _gather(column: pa.ChunkedArray, rows: NDArray[np.int64]) -> pa.Array:
    """`column.take(rows)`, without Arrow's first joining all of the column's chunks in memory."""
    if not len(rows):
        return pa.array([], TEXT)
    starts = np.cumsum([0, *map(len, column.chunks)])
    order = np.argsort(rows, kind="stable")
    by_chunk = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
    pieces = [column.chunk(number).take(own - starts[number]) for number, own in enumerate(by_chunk) if len(own)]
    return pa.concat_arrays(pieces).take(np.argsort(order))
