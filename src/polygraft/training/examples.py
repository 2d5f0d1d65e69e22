"""Tokenized sentence pairs, in Arrow so that a corpus larger than memory stays on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polygraft.core.files import whole
from polygraft.core.languages import Direction
from polygraft.models.families.base import Family

IDS = pa.list_(pa.int32())
LONGEST = 256  # tokens a side; attention's memory grows with the square of it


@dataclass(frozen=True)
class Examples:
    """Rows of token ids. Every column holds one flat list a row.

    `source`, `target`: as the family lays them out. `ids`, `probs` (optional): a teacher's likeliest tokens at each
    target position, which replace the target as the thing to learn. Methods may add columns of their own.
    """

    table: pa.Table
    direction: Direction | None = None  # if all rows are known to have the same

    @classmethod
    def of(cls, **columns: Sequence[Sequence[int]]) -> "Examples":
        return cls(pa.table({name: pa.array(rows, IDS) for name, rows in columns.items()}))

    @classmethod
    def encode(cls, family: Family, direction: Direction, sources: list[str], targets: list[str]) -> "Examples":
        sides = family.encode_sources(sources, direction), family.encode_targets(targets, direction)
        return replace(cls.of(source=sides[0], target=sides[1]), direction=direction)

    @classmethod
    def join(cls, parts: Iterable["Examples"]) -> "Examples":
        if not (filled := [part for part in parts if len(part)]):
            return cls.of(source=[], target=[])
        is_one = len({part.direction for part in filled}) == 1
        return cls(pa.concat_tables([part.table for part in filled]), filled[0].direction if is_one else None)

    @classmethod
    def store(cls, parts: Iterable["Examples"], path: Path) -> "Examples":
        """Write the parts as they come, and map the file into memory. If it exists, the parts are not asked for."""
        if not path.exists():
            stream = (part for part in parts if len(part))
            first = next(stream, cls.join([]))
            with whole(path) as scratch, pa.ipc.new_file(str(scratch), first.table.schema) as writer:
                writer.write_table(first.table)
                for part in stream:
                    writer.write_table(part.table)
        return cls(pa.ipc.open_file(pa.memory_map(str(path))).read_all())

    def __len__(self) -> int:
        return self.table.num_rows

    def __contains__(self, column: str) -> bool:
        return column in self.table.column_names

    @cached_property
    def source_lengths(self) -> np.ndarray:
        return pc.list_value_length(self.table["source"]).to_numpy()

    @cached_property
    def target_lengths(self) -> np.ndarray:
        return pc.list_value_length(self.table["target"]).to_numpy()

    @property
    def tokens(self) -> int:
        return int(self.target_lengths.sum())

    def rows(self, column: str, indices: Iterable[int]) -> list[np.ndarray]:
        values = self.table[column]
        return [values[index].values.to_numpy() for index in indices]

    def take(self, indices: Sequence[int] | np.ndarray) -> "Examples":
        """The rows at `indices`, copied one by one: Arrow's own `take` would first join the whole corpus."""
        table = Examples(self.table.select([]), self.direction)
        for name in self.table.column_names:
            table = table.with_column(name, self.rows(name, indices), self.table.schema.field(name).type)
        return table

    def sample(self, size: int, seed: int) -> "Examples":
        if len(self) <= size:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False)))

    def with_column(
        self, name: str, rows: Sequence[Sequence[float] | np.ndarray], kind: pa.DataType = IDS
    ) -> "Examples":
        columns = dict(zip(self.table.column_names, self.table.columns, strict=True))
        return Examples(pa.table(columns | {name: pa.array(rows, kind)}), self.direction)

    def fitting(self, family: Family) -> "Examples":
        """Without the rows that are too long to train on. Cutting them short would teach the model to stop early."""
        limit = min(LONGEST, family.max_length)
        lengths = [pc.list_value_length(self.table[name]).to_numpy() for name in self.table.column_names]
        fits = np.max(lengths, axis=0) <= limit
        return self if fits.all() else Examples(self.table.filter(fits), self.direction)
