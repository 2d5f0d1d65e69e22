"""Tables as people save them: with or without a header, a title above it, and empty rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from polygraft.core.languages import Language
from polygraft.data.names import column_label, is_plain, is_wanted
from polygraft.data.rows import SOURCE, TARGET, UNNAMED, Layout, NotParallelText, Reason, Row

HEAD_ROWS = 50  # the header must be among these

Cells = tuple[int, list[str]]  # a row of a table, after its number


def table_rows(table: Iterable[Cells], where: str, wanted: tuple[Language, ...]) -> Iterator[Row]:
    table = filled_rows(table)
    head = list(islice(table, HEAD_ROWS))
    header: list[str] = []
    if (at := header_in(head, wanted)) is not None:
        header, head = head[at][1], head[at + 1 :]
        labels = [column_label(cell, wanted) for cell in header]
    elif (width := usual_width(head)) > 1:
        labels = [UNNAMED] * width
    else:
        fault = f"{head[0][0]} has no second column" if head else "1: the table is empty"
        raise NotParallelText(f"{where} {fault}. Give a table with a column for each language.")
    layout, width = Layout(where, tuple(labels)), len(labels)
    for number, cells in chain(head, table):
        if cells != header:  # it repeats where tables were joined
            flaw = Reason.EXTRA_CELLS if len(cells) > width and "".join(cells[width:]).strip() else Reason.NONE
            yield Row(layout, number, fitted(cells, width), flaw)


def fitted(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]


def filled_rows(table: Iterable[Cells]) -> Iterator[Cells]:
    return (row for row in table if any(map(str.strip, row[1])))


def usual_width(head: Sequence[Cells]) -> int:
    """The usual number of cells."""
    return max(Counter(len(cells) for _, cells in head).most_common(1), default=(0, 0))[0]


def header_in(head: Sequence[Cells], wanted: tuple[Language, ...]) -> int | None:
    """Which row names the columns.

    In a word list, `it, es` is a pair and not a header. So a row below another of its width counts only if it names
    languages that were asked for.
    """
    widest = 0
    for at, (_, cells) in enumerate(head):
        labels = [column_label(cell, wanted) for cell in cells]
        languages = {Language.parse(label) for label in labels if is_plain(label, wanted)}
        roles = {SOURCE, TARGET} & set(labels)
        filled = sum(bool(cell.strip()) for cell in cells)
        asked = sum(is_wanted(language, wanted) for language in languages)
        if asked > 1 or len(roles) > 1 or (len(languages) + len(roles) > 1 and filled > widest):
            return at
        widest = max(widest, filled)
    return None
