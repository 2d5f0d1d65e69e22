"""What every reader yields: one text in each of several languages, and where it stood."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from polygraft.core.errors import InputError

# Labels for text whose language the file does not give. `UNNAMED` promises nothing about the order of the columns.
SOURCE, TARGET, UNNAMED = "<source>", "<target>", "<unnamed>"


class Reason(IntEnum):
    """Why a pair is left out. Readers give the first few, and cleaning the rest; the lowest that applies is shown."""

    NONE = 0
    NO_HEADER = auto()
    EXTRA_CELLS = auto()
    EMPTY_SIDE = auto()
    UNFINISHED_TRANSLATION = auto()
    DUPLICATE = auto()
    UNTRANSLATED_COPY = auto()
    SWAPPED_COLUMNS = auto()
    TOO_LONG = auto()
    LENGTH_RATIO = auto()
    WRONG_LANGUAGE = auto()
    HELD_OUT_OVERLAP = auto()

    def __str__(self) -> str:
        return self.name.lower().replace("held_", "held-").replace("_", " ")


MALFORMED = (Reason.NO_HEADER, Reason.EXTRA_CELLS)


class Layout(NamedTuple):
    where: str  # a place without its number, such as "memory.tmx, line"
    labels: tuple[str, ...]  # the language of each text, as the file writes it; empty for a column that has none


class Row(NamedTuple):
    layout: Layout
    number: int
    texts: Sequence[str]
    flaw: Reason = Reason.NONE


class NotParallelText(InputError):
    """A sound file that holds something else. In a folder, such a file is passed over with a warning."""
