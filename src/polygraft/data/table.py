"""All that was read from the data, as one Arrow file in the cache: a column per language, and each row's place."""

import hashlib
import json
import mmap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import Self
from unicodedata import normalize
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_128

from polygraft.core.errors import InputError
from polygraft.core.files import whole
from polygraft.core.languages import Direction, Language
from polygraft.core.progress import log
from polygraft.data import store
from polygraft.data.bitext import CHUNK, Bitext
from polygraft.data.column import TEXT, Column
from polygraft.data.files import File
from polygraft.data.rows import MALFORMED, Reason
from polygraft.data.selection import Run, Selection
from polygraft.data.sources import Input

BATCH = 8 * CHUNK
WORTH_ANNOUNCING = 32 * 2**20
UNTIDY = r"  |[^\P{Z} ]|[\p{Cc}\pM\x{1160}-\x{11FF}]"  # other spaces, controls, accents, and Hangul in parts
PLACE = [("where", pa.int32()), ("number", pa.uint32()), ("flaw", pa.uint8())]


class Table:
    """A text is null where its row lacks the language, and empty where the row has the language but no text."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        reader = pa.ipc.open_file(pa.py_buffer(mapping))
        notes = json.loads(reader.get_batch_with_custom_metadata(reader.num_record_batches - 1)[1]["notes"])
        self._wheres: list[str] = notes["wheres"]
        self.warnings: list[str] = notes["warnings"]
        self.labels: list[str] = notes["labels"]
        table = reader.read_all()
        self._where, self._number, self._flaw = (table[name].to_numpy() for name, _ in PLACE)
        self._texts = {name: Column(table[name].chunks, mapping) for name in table.column_names[len(PLACE) :]}

    @classmethod
    def read(cls, given: Sequence[Input], directions: Sequence[Direction]) -> Self:
        """Read files once for as long as they stay the same. Records in memory are read each time."""
        files = [each for each in given if isinstance(each, File)]
        is_reusable = len(files) == len(given)
        asked = [f"{side}={side.written}" for direction in directions for side in direction]
        path = store.entry([*asked, *map(_identity, files)] if is_reusable else [uuid4().hex], ".arrow")
        if not path.exists():
            if (size := sum(file.path.stat().st_size for file in files)) > WORTH_ANNOUNCING:
                log.info("Reading %d MiB of data", size >> 20)
            _write(path, Selection(directions), given)
            store.trim(keep=path)
        table = cls(path)
        if not is_reusable:
            with suppress(OSError):  # Windows keeps a mapped file, until the cache is trimmed
                path.unlink()
        return table

    def rows(self, direction: Direction) -> tuple[Bitext, NDArray[np.uint8], NDArray[np.int64]]:
        """The rows that have both languages: their text, the `Reason` why each is no pair, and their indices."""
        source, target = (self._texts[str(side)] for side in direction)
        lengths = np.minimum(source.sizes(), target.sizes())
        indices = np.flatnonzero(lengths >= 0)
        flaws = self._flaw[indices]
        flaws[(lengths[indices] == 0) & ~np.isin(flaws, MALFORMED)] = Reason.EMPTY_SIDE
        return Bitext(direction, (source, target), indices), flaws, indices

    def place(self, index: int) -> str:
        return f"{self._wheres[self._where[index]]} {self._number[index]}"


def _identity(file: File) -> str:
    """All that reading depends on: the name, which gives the format, the language and the places, and the bytes."""
    try:
        with file.path.open("rb") as stream:
            return f"{file.name} {file.named_by_user} {hashlib.file_digest(stream, xxh3_128).hexdigest()}"
    except OSError as error:
        raise InputError(f"{file.name} cannot be read: {error.strerror}. Check its permissions.") from error


def _write(path: Path, selection: Selection, given: Sequence[Input]) -> None:
    schema = pa.schema([*PLACE, *((str(language), TEXT) for language in selection.languages)])
    wheres: dict[str, int] = {}
    with whole(path) as scratch, pa.ipc.new_file(str(scratch), schema) as writer:
        for columns in _batches(selection.runs(given), selection.languages, wheres):
            writer.write_batch(pa.record_batch([*columns[: len(PLACE)], *map(_tidy, columns[len(PLACE) :])], schema))
        notes = {"wheres": list(wheres), "warnings": selection.warnings, "labels": list(selection.labels)}
        writer.write_batch(pa.record_batch([[]] * len(schema), schema), {"notes": json.dumps(notes)})


def _batches(runs: Iterable[Run], languages: Sequence[Language], wheres: dict[str, int]) -> Iterator[list[list]]:
    columns: list[list] = [[] for _ in (*PLACE, *languages)]
    for where, rows, chosen in runs:
        _, numbers, texts, flaws = zip(*rows, strict=True)
        place = [[wheres.setdefault(where, len(wheres))] * len(rows), numbers, flaws]
        sides = [map(itemgetter(chosen[each]), texts) if each in chosen else [None] * len(rows) for each in languages]
        for column, values in zip(columns, [*place, *sides], strict=True):
            column += values
        if len(columns[0]) >= BATCH:
            yield columns
            columns = [[] for _ in columns]
    yield columns


def _tidy(texts: Sequence[str | None]) -> pa.Array:
    """Texts with each run of white space made one space, and with accents joined to their letters."""
    column = pc.utf8_trim_whitespace(pa.array(texts, TEXT))
    is_untidy = pc.match_substring_regex(column, UNTIDY).fill_null(False)
    spaced = [" ".join(text.split()) for text in column.filter(is_untidy).to_pylist()]
    # NFC also splits some Indic letters, which would change scores on references that have them.
    composed = [min(text, normalize("NFC", text), key=len) for text in spaced]
    return pc.replace_with_mask(column, is_untidy, pa.array(composed, TEXT))
