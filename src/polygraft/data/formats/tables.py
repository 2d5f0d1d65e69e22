"""Tables as people save them: CSV, TSV and Excel workbooks, with or without a header and a title above it."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from zipfile import BadZipFile

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.files import MAX_CHARACTERS, File
from polygraft.data.formats.records import cell_text
from polygraft.data.names import column_label, is_plain, is_wanted
from polygraft.data.rows import SOURCE, TARGET, UNNAMED, Layout, NotParallelText, Reason, Row

HEAD_ROWS = 50  # the header must be among these
DELIMITERS = "\t,;|"
QUOTED_CELL = r'"(?:[^"\t]|"")*+"'
QUOTED_RECORD = re.compile(rf'(?:{QUOTED_CELL}|[^"\t\n]*+)(?:\t(?:{QUOTED_CELL}|[^"\t\n]*+))*+')

Cells = tuple[int, list[str]]  # a row of a table, after its number


def delimited_rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    delimiter = _delimiter(file, wanted)
    if delimiter == "\t" and not _quotes_cells(file):
        table: Iterator[Cells] = enumerate((line.split("\t") for line in file.lines()), 1)
    else:
        table = _csv(file, delimiter)
    return _rows(table, f"{file.name}, line", wanted)


def workbook_rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    """Every sheet that has a header or, if none has, every sheet of two or more columns."""
    from openpyxl import load_workbook

    with file.open() as stream, warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        try:
            with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
                heads = [(sheet, list(islice(_filled(_cells(sheet)), HEAD_ROWS))) for sheet in book.worksheets]
                sheets = [sheet for sheet, head in heads if _header(head, wanted) is not None]
                for sheet in sheets or [sheet for sheet, head in heads if _width(head) > 1] or book.worksheets[:1]:
                    yield from _rows(_cells(sheet), f"{file.name}, sheet '{sheet.title}', row", wanted)
        except (BadZipFile, SyntaxError, LookupError, ValueError, TypeError) as error:
            raise InputError(f"{file.name} is not a whole Excel workbook ({error}). Save it again as .xlsx.") from error


def _cells(sheet: "openpyxl.worksheet._read_only.ReadOnlyWorksheet") -> Iterator[Cells]:  # type: ignore[name-defined]  # noqa: F821
    sheet.reset_dimensions()  # other programs write a wrong size, which would cut the sheet short
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [cell_text(value).replace("_x000D_", " ") for value in values]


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


def _delimiter(file: File, wanted: tuple[Language, ...]) -> str:
    """The one that gives a header or, failing that, the same number of cells in most rows."""
    lines = list(islice(filter(str.strip, file.lines()), HEAD_ROWS))
    heads: dict[str, list[Cells]] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, head in heads.items():
        with suppress(csv.Error):
            quoting = csv.QUOTE_NONE if delimiter == "\t" and lines[:1] and lines[0][0] != '"' else csv.QUOTE_MINIMAL
            head += enumerate(csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True))
        if _header(head, wanted) is not None:
            return delimiter
    if file.suffix != ".csv":
        return "\t"
    regular = {each: sum(len(cells) == _width(head) > 1 for _, cells in head) for each, head in heads.items()}
    best = [delimiter for delimiter, count in regular.items() if count == max(regular.values()) > 0]
    if len(best) > 1 and best[0] != "\t":
        raise InputError(
            f"{file.name} may be divided by '{best[0]}' or '{best[1]}'. Add a header, such as de{best[1]}fr."
        )
    return best[0] if best else ","


def _quotes_cells(file: File) -> bool:
    """Whether a tab-separated file is quoted as spreadsheets do it. In most, a quotation mark is just text.

    It is if every mark fits that style, and either the first row is quoted or every quoted cell had to be.
    """
    record, quotes_all, found = "", False, False
    for number, line in enumerate(file.lines()):
        if not record and '"' not in line:
            continue
        record += line
        if record.count('"') % 2 and record.count("\n") < HEAD_ROWS:
            continue
        if not QUOTED_RECORD.fullmatch(record.rstrip("\r\n")):
            return False
        quotes_all |= number == 0 and not re.sub(QUOTED_CELL, "", record).strip()
        if not (quotes_all or all(re.search(r'[",;\n]', cell[1:-1]) for cell in re.findall(QUOTED_CELL, record))):
            return False
        record, found = "", True
    return found and not record


def _rows(table: Iterable[Cells], where: str, wanted: tuple[Language, ...]) -> Iterator[Row]:
    table = _filled(table)
    head = list(islice(table, HEAD_ROWS))
    header: list[str] = []
    if (at := _header(head, wanted)) is not None:
        header, head = head[at][1], head[at + 1 :]
        labels = [column_label(cell, wanted) for cell in header]
    elif (width := _width(head)) > 1:
        labels = [UNNAMED] * width
    else:
        fault = f"{head[0][0]} has no second column" if head else "1: the table is empty"
        raise NotParallelText(f"{where} {fault}. Give a table with a column for each language.")
    layout, width = Layout(where, tuple(labels)), len(labels)
    for number, cells in chain(head, table):
        if cells != header:  # it repeats where tables were joined
            flaw = Reason.EXTRA_CELLS if len(cells) > width and "".join(cells[width:]).strip() else Reason.NONE
            yield Row(layout, number, cells if len(cells) == width else (cells + [""] * width)[:width], flaw)


def _filled(table: Iterable[Cells]) -> Iterator[Cells]:
    return (row for row in table if any(map(str.strip, row[1])))


def _width(head: Sequence[Cells]) -> int:
    """The usual number of cells."""
    return max(Counter(len(cells) for _, cells in head).most_common(1), default=(0, 0))[0]


def _header(head: Sequence[Cells], wanted: tuple[Language, ...]) -> int | None:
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
