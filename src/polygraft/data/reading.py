"""Read data as it is. Every command that takes data comes through here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from pathlib import Path

import numpy as np

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language
from polygraft.core.progress import log
from polygraft.data.bitext import Bitext
from polygraft.data.files import File
from polygraft.data.names import file_label
from polygraft.data.rows import MALFORMED, Reason
from polygraft.data.sources import FORMATS, Data, Input, inputs
from polygraft.data.table import Table

__all__ = ["Data", "languages_in", "read", "read_all", "read_lines", "read_monolingual"]


def read(data: Data, direction: Direction) -> Bitext:
    """Every pair in one direction, in order and without cleaning."""
    given = inputs(data)
    table = Table.read(given, [direction])
    if not len(bitext := _pairs(table, direction)):
        raise no_pairs(given, table, direction)
    for warning in table.warnings:
        log.warning(warning)
    return bitext


def read_all(data: Data, directions: Iterable[Direction] | None = None) -> dict[Direction, Bitext]:
    """Those of `directions` that the data has pairs for, in one pass; by default, every direction that it has."""
    given = inputs(data)
    if directions is None:
        given = [list(each) if isinstance(each, Iterator) else each for each in given]
        directions = [Direction(*sides) for sides in permutations(_languages(given), 2)]
    if not (directions := list(directions)):
        return {}
    table = Table.read(given, directions)
    for warning in table.warnings:
        log.warning(warning)
    return {direction: bitext for direction in directions if len(bitext := _pairs(table, direction))}


def languages_in(data: Data) -> list[Language]:
    """The languages of the data, in the order met, each `written` as the data has it."""
    return _languages(inputs(data))


def read_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """Every line of a UTF-8 file, compressed or not, without its end. Empty lines are kept."""
    return (line.rstrip("\r\n") for line in File(Path(path), str(path)).lines())


def read_monolingual(files: Data) -> dict[Language, list[str]]:
    """The lines that have text, from files that are named for their language."""
    texts: dict[Language, list[str]] = {}
    for file in inputs(files):
        if not isinstance(file, File):
            raise InputError("Text in one language must come in files, named like news.de.")
        if found := file_label(file.plain, ()):
            lines = [" ".join(words) for line in file.lines() if (words := line.split())]
            if not lines:
                raise InputError(f"{file.name} is empty. Give one sentence on each line.")
            texts.setdefault(Language.parse(found[0]), []).extend(lines)
        elif file.named_by_user:
            raise InputError(f"{file.name} is not named for a language. Name it like news.de or deu_Latn.txt.")
    return texts


def no_pairs(given: Sequence[Input], table: Table, direction: Direction) -> InputError:
    """The error for data without a pair in `direction`, saying what it has instead."""
    names = [each.name if isinstance(each, File) else "the dataset" for each in given] or ["the data"]
    place = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
    flaws = table.rows(direction)[1]
    if len(flaws):
        counts = ", ".join(f"{Reason(flaw)}: {n:,}" for flaw, n in enumerate(np.bincount(flaws)) if n)
        cause = f"No segment is translated ({counts}). Give a file with finished translations."
    elif table.labels:
        cause = f"Its languages are {', '.join(table.labels[:30])}. Check --pair."
    else:
        cause = (
            " ".join(each for each in table.warnings[:3] if each.startswith("Passed"))
            or f"It has no rows in any of the formats: {FORMATS}."
        )
    return InputError(f"There are no {direction} pairs in {place}. {cause}")


def _languages(given: Sequence[Input]) -> list[Language]:
    return list(dict.fromkeys(map(Language.parse, Table.read(given, []).labels)))


def _pairs(table: Table, direction: Direction) -> Bitext:
    bitext, flaws, indices = table.rows(direction)
    for flaw in MALFORMED:
        if len(rows := np.flatnonzero(flaws == flaw)):
            log.warning("Rows were left out (%s): %d, from %s.", flaw, len(rows), table.place(indices[rows[0]]))
    return bitext.take(np.flatnonzero(flaws == Reason.NONE))
