"""Line-aligned files: one file per language, one sentence per line."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

import numpy as np

from polygraft.core.errors import InputError
from polygraft.data.alignment import slips
from polygraft.data.files import File
from polygraft.data.rows import Layout, Row


def rows(files: Sequence[File], labels: Sequence[str], name: str) -> Iterator[Row]:
    layout = Layout(f"{name}, line", tuple(labels))
    for number, texts in enumerate(zip_longest(*(file.lines() for file in files), fillvalue=""), 1):
        if "" not in texts:
            yield Row(layout, number, texts)
        elif any(map(str.strip, texts)):  # blank lines at the end of one file are harmless
            ended, going = texts.index(""), next(at for at, text in enumerate(texts) if text.strip())
            raise InputError(_unequal(files[ended], files[going]))


def _unequal(shorter: File, longer: File) -> str:
    first, second = (np.fromiter(map(len, file.lines()), np.int32) for file in (shorter, longer))
    if not len(first):
        return f"{shorter.name} is empty, but {longer.name} has {len(second):,} lines. Check that it was copied whole."
    hints = [f" They slip near line {row + 1:,}." for row, _ in islice(slips(first, second[: len(first)]), 1)]
    return (
        f"{shorter.name} has {len(first):,} lines, but {longer.name} has {len(second):,}.{''.join(hints)} "
        "Each line must be the translation of the same line in the other file; "
        "for text that is not aligned, use `polygraft mine`."
    )
