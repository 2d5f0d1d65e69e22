"""Records keyed by language: JSON Lines, a JSON array, Parquet, and datasets in memory."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import from_json

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.bitext import CHUNK
from polygraft.data.files import File
from polygraft.data.names import column_label
from polygraft.data.rows import SOURCE, TARGET, UNNAMED, Layout, NotParallelText, Row

MAX_JSON_BYTES = 256 * 2**20  # an array is parsed whole, unlike JSON Lines
EXAMPLE = '{"translation": {"de": "...", "fr": "..."}}'
SURROGATE = re.compile(r"[\ud800-\udfff]")
LANGUAGE_FIELDS = {
    SOURCE: ("source_lang", "src_lang", "source_language"),
    TARGET: ("target_lang", "tgt_lang", "trg_lang", "target_language"),
}


def json_rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    with file.open() as stream:
        opening = stream.read(4096).removeprefix(b"\xef\xbb\xbf").strip()
    first_line = next(islice(opening.splitlines(), 1), b"").strip()
    if first_line == b"{" or (opening.startswith(b"[") and not opening[1:].lstrip().startswith(b'"')):
        return _rows(enumerate(_document(file), 1), f"{file.name}, record", wanted)
    return _rows(_json_lines(file), f"{file.name}, line", wanted)


def parquet_rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    with file.open() as stream:
        try:
            batches = pq.ParquetFile(stream).iter_batches(CHUNK)
            records = (record for batch in batches for record in batch.to_pylist(maps_as_pydicts="strict"))
            yield from _rows(enumerate(records, 1), f"{file.name}, row", wanted)
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(f"{file.name} is not a whole Parquet file ({error}). Copy or write it again.") from error


def dataset_rows(records: Iterable[Any], name: str, wanted: tuple[Language, ...]) -> Iterator[Row]:
    for row in _rows(enumerate(records, 1), f"{name}, record", wanted):
        if SURROGATE.search("".join(row.texts)):
            raise InputError(
                f"{name}, record {row.number} is not valid Unicode: it has half a surrogate pair. Remove it."
            )
        yield row


def _json_lines(file: File) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                yield number, from_json(line.rstrip(), cache_strings="keys")
            except ValueError as error:
                cause = str(error).replace("line 1 ", "")
                raise InputError(f"{file.name}, line {number} is not JSON: {cause}. Write it as {EXAMPLE}.") from error


def _document(file: File) -> list[Any]:
    with file.open() as stream:
        content = stream.read(MAX_JSON_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    if len(content) >= MAX_JSON_BYTES:
        raise InputError(f"{file.name} is one JSON value of over {MAX_JSON_BYTES >> 20} MiB. Save it as JSON Lines.")
    try:
        value = from_json(content, cache_strings="keys")
    except ValueError as error:
        raise InputError(
            f"{file.name} is not JSON: {error}. Write an array of records, or one on each line."
        ) from error
    return value if isinstance(value, list) else [value]


def _rows(records: Iterable[tuple[int, Any]], where: str, wanted: tuple[Language, ...]) -> Iterator[Row]:
    label = lru_cache(maxsize=4096)(lambda key: column_label(str(key), wanted))
    is_first = True
    for number, record in records:
        texts = [(label(key) if key != UNNAMED else key, value) for key, value in _fields(record)]
        texts = [(_declared(record, key), value) for key, value in texts if key and not isinstance(value, dict | list)]
        if len(texts) < 1 + is_first and not _is_translation(record):
            fault = NotParallelText if is_first else InputError
            raise fault(f"{where} {number} has no text in two languages: {str(record)[:80]}. Write it as {EXAMPLE}.")
        is_first = False
        yield Row(Layout(where, tuple(key for key, _ in texts)), number, [cell_text(value) for _, value in texts])


def _is_translation(record: Any) -> bool:
    return isinstance(record, Mapping) and isinstance(record.get("translation", ""), Mapping | None)


def _fields(record: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(record, list | tuple):
        return [(UNNAMED, value) for value in record]
    if not isinstance(record, Mapping):
        return []
    nested = record.get("translation") or record.get("translations")
    if not isinstance(nested, Mapping):
        return record.items()
    if all(isinstance(nested.get(key), list) for key in ("language", "translation")):  # TranslationVariableLanguages
        return zip(nested["language"], nested["translation"], strict=False)
    return nested.items()


def _declared(record: Any, label: str) -> str:
    """The language that a record gives for its source or target in a field of its own, or else `label`."""
    for field in LANGUAGE_FIELDS.get(label, ()):
        if Language.find(str(record.get(field))):
            return record[field]
    return label


def cell_text(value: Any) -> str:
    """A cell as text. Data frames hold a missing one as NaN, the only value that differs from itself."""
    return "" if value is None or value != value else str(value)
