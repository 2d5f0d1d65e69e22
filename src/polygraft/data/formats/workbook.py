"""Excel workbooks, streamed sheet by sheet."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.archives import check_expansion
from polygraft.data.files import File
from polygraft.data.formats.records import cell_text
from polygraft.data.formats.tables import HEAD_ROWS, Cells, filled_rows, fitted, header_in, table_rows, usual_width
from polygraft.data.names import column_label
from polygraft.data.rows import Layout, Reason, Row


def rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    from openpyxl import load_workbook

    with file.open() as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
        try:
            check_expansion(file, sum(member.file_size for member in ZipFile(stream).infolist()))
            with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
                yield from _rows(book.worksheets, file.name, wanted)
        except (BadZipFile, SyntaxError, LookupError, ValueError, TypeError) as error:
            raise InputError(f"{file.name} is not a whole Excel workbook ({error}). Save it again as .xlsx.") from error


def _rows(sheets: list[Any], name: str, wanted: tuple[Language, ...]) -> Iterator[Row]:
    """Beside a sheet that has a header, one without may be notes or more pairs. Its rows are counted as left out."""
    heads = {sheet: list(islice(_cells(sheet), HEAD_ROWS)) for sheet in sheets}
    headers = {sheet: head[at][1] for sheet, head in heads.items() if (at := header_in(head, wanted)) is not None}
    labels = tuple(column_label(cell, wanted) for cell in next(iter(headers.values()), ()))
    for sheet in [sheet for sheet in sheets if sheet in headers or usual_width(heads[sheet]) > 1] or sheets[:1]:
        where = f"{name}, sheet '{sheet.title}', row"
        if sheet in headers or not headers:
            yield from table_rows(_cells(sheet), where, wanted)
        else:
            for number, cells in _cells(sheet):
                yield Row(Layout(where, labels), number, fitted(cells, len(labels)), Reason.NO_HEADER)


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # other programs write a wrong size, which would cut the sheet short
    texts = ([cell_text(value).replace("_x000D_", " ") for value in row] for row in sheet.iter_rows(values_only=True))
    return filled_rows(enumerate(texts, 1))
