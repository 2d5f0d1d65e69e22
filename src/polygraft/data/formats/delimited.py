"""CSV and TSV, whichever character divides the cells and whether or not they are quoted."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.files import MAX_CHARACTERS, File
from polygraft.data.formats.tables import HEAD_ROWS, Cells, header_in, table_rows, usual_width
from polygraft.data.rows import Row

NEEDS_QUOTES = re.compile(r'[",;\t\n]')
DELIMITERS = "\t,;|"
QUOTED_CELL = r'"(?:[^"]|"")*+"'
QUOTED_RECORD = re.compile(rf'(?:{QUOTED_CELL}|[^"\t\n]*+)(?:\t(?:{QUOTED_CELL}|[^"\t\n]*+))++')


def rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    delimiter = _delimiter(file, wanted)
    if delimiter == "\t" and not _quotes_cells(file):
        table: Iterator[Cells] = enumerate((line.split("\t") for line in file.lines()), 1)
    else:
        table = _csv(file, delimiter)
    return table_rows(table, f"{file.name}, line", wanted)


def _csv(file: File, delimiter: str) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    reader = csv.reader(file.lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        remedy = 'Put a cell that has quotation marks inside a pair of them, and double its own: "a ""b"" c".'
        raise InputError(f"{file.name}, line {start} is not valid CSV ({error}). {remedy}") from error


def opening(file: File) -> list[str]:
    """The first lines that are not blank."""
    return list(islice(filter(str.strip, file.lines()), HEAD_ROWS))


def _delimiter(file: File, wanted: tuple[Language, ...]) -> str:
    """The one that gives a header or, failing that, the same number of cells in most rows."""
    lines = opening(file)
    if has_tabs(lines):
        return "\t"
    heads: dict[str, list[Cells]] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, head in heads.items():
        with suppress(csv.Error):
            head += enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        if header_in(head, wanted) is not None:
            return delimiter
    if file.suffix != ".csv":
        return "\t"
    regular = {each: sum(len(cells) == usual_width(head) > 1 for _, cells in head) for each, head in heads.items()}
    best = [delimiter for delimiter, count in regular.items() if count == max(regular.values()) > 0]
    if len(best) > 1 and best[0] != "\t":
        raise InputError(
            f"{file.name} may be divided by '{best[0]}' or '{best[1]}'. Add a header, such as de{best[1]}fr."
        )
    return best[0] if best else ","


def has_tabs(lines: Sequence[str]) -> bool:
    return 2 * sum("\t" in line.strip() for line in lines) > len(lines)


def _quotes_cells(file: File) -> bool:
    """Whether a tab-separated file is quoted as spreadsheets do it. In most, a quotation mark is just text.

    It is if every mark fits that style, and either every row is quoted or every quoted cell had to be.
    """
    record, found, has_bare_row, has_needless = "", False, False, False
    for line in file.lines():
        record += line
        if record.count('"') % 2 and record.count("\n") < HEAD_ROWS:
            continue
        if '"' in record:
            cells = [cell[1:-1] for cell in re.findall(QUOTED_CELL, record)]
            if not _is_quoted(record.rstrip("\r\n"), cells):
                return False
            found, has_needless = True, has_needless or not all(map(NEEDS_QUOTES.search, cells))
        else:
            has_bare_row = has_bare_row or not record.isspace()
        record = ""
    return found and not record and not (has_bare_row and has_needless)


def _is_quoted(record: str, cells: list[str]) -> bool:
    """Whether a record fits the style. A quotation that runs on into the next row of plain text does not."""
    if not cells or any("\t" in cell and "\n" in cell for cell in cells):
        return False
    return bool(QUOTED_RECORD.fullmatch(record)) or (
        record == f'"{cells[0]}"' and "\t" not in record
    )  # or it is a title
