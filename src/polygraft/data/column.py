"""A column of text that may lie in a mapped file many times the size of memory."""

import mmap
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pa.large_string()
AROUND = 2**21  # reading one byte may map a huge page


class Column:
    """Unlike Arrow's chunked array, this never joins its chunks, and it keeps none of the pages that it has read."""

    def __init__(self, chunks: Sequence[pa.Array], mapping: mmap.mmap | None = None) -> None:
        self._chunks, self._mapping = chunks, mapping
        self._starts = np.cumsum([0, *map(len, chunks)])

    def take(self, rows: NDArray[np.int64]) -> pa.Array:
        if not len(rows):
            return pa.array([], TEXT)
        order = np.argsort(rows, kind="stable")
        numbers, firsts = np.unique(np.searchsorted(self._starts, rows[order], side="right") - 1, return_index=True)
        pieces = []
        for number, own in zip(numbers, np.split(rows[order], firsts[1:]), strict=True):
            pieces.append(self._chunks[number].take(own - self._starts[number]))
            self._release(self._chunks[number])
        return pa.concat_arrays(pieces).take(np.argsort(order))

    def sizes(self) -> NDArray[np.int32]:
        """The bytes in each text, or -1 where there is none."""
        sizes = []
        for chunk in self._chunks:
            sizes.append(pc.binary_length(chunk).fill_null(-1).to_numpy().astype(np.int32))
            self._release(chunk)
        return np.concatenate(sizes)

    def _release(self, chunk: pa.Array) -> None:
        """Unmap a chunk's pages. They return when they are next read."""
        if self._mapping is not None and len(chunk) and hasattr(mmap, "MADV_DONTNEED"):
            offset = chunk.buffers()[1].address - pa.py_buffer(self._mapping).address
            self._mapping.madvise(mmap.MADV_DONTNEED, offset - offset % AROUND, chunk.nbytes + 2 * AROUND)
