"""From what the user gave to streams of rows: open folders and archives, match files up, and pick their readers."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeAlias

from polygraft.core.errors import InputError, suggest
from polygraft.core.files import cache
from polygraft.core.languages import Direction, Language
from polygraft.data import archives
from polygraft.data.files import File, is_hidden
from polygraft.data.formats import aligned, delimited, markup, po, records, tmx, workbook, xliff
from polygraft.data.labelling import labelled
from polygraft.data.names import ROLES, file_label, is_wanted
from polygraft.data.rows import UNNAMED, NotParallelText, Row

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any]
"""A file, a folder, a Hugging Face dataset or other iterable of records, or a sequence of these."""

Input: TypeAlias = File | Iterable[Any]
Reader: TypeAlias = Callable[[File, tuple[Language, ...]], Iterator[Row]]


def _xml_rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    return (tmx.rows if markup.root_tag(file) == "tmx" else xliff.rows)(file, wanted)


READERS: dict[str, Reader] = {
    **dict.fromkeys([".tmx", ".xlf", ".xliff", ".xlf2", ".sdlxliff", ".mqxliff", ".mxliff", ".xml"], _xml_rows),
    **dict.fromkeys([".csv", ".tsv", ".tab"], delimited.rows),
    **dict.fromkeys([".xlsx", ".xlsm"], workbook.rows),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], records.json_rows),
    ".parquet": records.parquet_rows,
    ".po": po.rows,
}
NEVER_CORPORA = {".md", ".rst", ".html", ".pdf", ".docx", ".png", ".jpg", ".svg", ".mo", ".pot", ".py", ".sh"}
FORMATS = "TMX, XLIFF, PO, CSV, TSV, xlsx, JSONL, Parquet, or line-aligned files named like train.de and train.fr"


class Source(NamedTuple):
    name: str
    rows: Iterator[Row]  # opens nothing until it is read
    named_by_user: bool


def inputs(data: Data) -> list[Input]:
    """The files and the sets of records in `data`."""
    if isinstance(data, str | os.PathLike):
        return list(_files(Path(data).expanduser()))
    if isinstance(data, Mapping):
        raise InputError(f"The data is a mapping, with keys {list(data)[:5]}. Give one split, or a list of records.")
    if not isinstance(data, Iterable):
        raise InputError(f"{data!r:.60} is not data. Give a path, a dataset, or a list of records.")
    if isinstance(data, list | tuple) and data and not _is_record(data[0]):
        return [each for part in data for each in inputs(part)]
    if isinstance(data, Iterator):  # such as the result of `glob`
        head = list(islice(data, 1))
        return inputs([*head, *data]) if head and not _is_record(head[0]) else [chain(head, data)]
    return [data]


def _is_record(item: Any) -> bool:
    is_pair = isinstance(item, list | tuple) and bool(item) and isinstance(item[0], str)
    return isinstance(item, Mapping) or (is_pair and not os.path.exists(item[0]))  # noqa: PTH110 (it never raises)


def _files(path: Path) -> Iterator[File]:
    if path.is_dir():
        found = sorted(each for each in path.rglob("*") if each.is_file() and not is_hidden(each.relative_to(path)))
        yield from (File(each, str(each), named_by_user=False) for each in found)
    elif path.is_file():
        yield File(path, str(path))
    elif path.exists():
        raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
    else:
        beside = map(str, path.parent.iterdir()) if path.parent.is_dir() else []
        raise InputError(f"{path} does not exist.{suggest(str(path), beside) or ' Check the path.'}")


def sources(given: Sequence[Input], directions: Sequence[Direction]) -> Iterator[Source]:
    """Each stream of rows, labelled with languages. Read one before asking for the next."""
    wanted = tuple(dict.fromkeys(chain.from_iterable(directions)))
    with TemporaryDirectory(dir=cache("unpacked")) as scratch:
        files = [file for each in given if isinstance(each, File) for file in archives.unpack(each, Path(scratch))]
        datasets = (each for each in given if not isinstance(each, File))
        for source in chain(_file_sources(files, wanted), _dataset_sources(datasets, wanted)):
            yield source._replace(rows=labelled(source.rows, source.name, directions))


def _dataset_sources(datasets: Iterable[Iterable[Any]], wanted: tuple[Language, ...]) -> Iterator[Source]:
    for number, dataset in enumerate(datasets, 1):
        yield Source(f"dataset {number}", records.dataset_rows(dataset, f"dataset {number}", wanted), True)


def _file_sources(files: Sequence[File], wanted: tuple[Language, ...]) -> Iterator[Source]:
    files = [file for file in files if file.named_by_user or file.suffix not in NEVER_CORPORA]
    files = list({os.path.normpath(file.path.absolute()): file for file in files}.values())
    sets, alone = _aligned_sets([file for file in files if file.suffix not in READERS], wanted)
    for file in files:
        if file.suffix in READERS:
            yield Source(file.name, _later(READERS[file.suffix], file, wanted), file.named_by_user)
        elif file in sets:
            yield _aligned(sets[file], wanted)
        elif file in alone and _is_table(file):
            yield Source(file.name, _later(delimited.rows, file, wanted), file.named_by_user)
        elif file in alone and (file.named_by_user or _seems_wanted(file, wanted)):
            yield Source(file.name, _later(_refuse, file, wanted), file.named_by_user)


def _later(reader: Reader, file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    """Put off a reader's errors until its rows are asked for."""
    yield from reader(file, wanted)


def _aligned_sets(
    files: Sequence[File], wanted: tuple[Language, ...]
) -> tuple[dict[File, list[tuple[str, File]]], set[File]]:
    """Files that differ only in their language, under the first of each set; and the files that have no partner."""
    by_pattern: dict[str, list[tuple[str, File]]] = defaultdict(list)
    for file in files:
        label, pattern = file_label(file.plain, wanted) or _role(file)
        by_pattern[os.path.normpath(Path(pattern).absolute())].append((label, file))
    sets = [members for members in by_pattern.values() if len(members) > 1]
    alone = [members[0] for members in by_pattern.values() if len(members) == 1]
    named = [(label, file) for label, file in alone if file.named_by_user and not _is_table(file)]
    if len(named) == 2 and (named[0][0] != named[1][0] or named[0][0] == UNNAMED):  # as in `source.de target.fr`
        sets.append(named)
        alone = [each for each in alone if each not in named]
    return {members[0][1]: members for members in sets}, {file for _, file in alone}


def _role(file: File) -> tuple[str, str]:
    """For `train.src`, its role and `train.*`."""
    role = ROLES.get(file.suffix[1:])
    return (role, str(file.plain.with_suffix(".*"))) if role else (UNNAMED, file.name)


def _aligned(members: Sequence[tuple[str, File]], wanted: tuple[Language, ...]) -> Source:
    needed = [(label, file) for label, file in members if not wanted or _may_be_wanted(label, wanted)]
    labels, files = zip(*(needed if len(needed) > 1 else members), strict=True)
    name = " and ".join(file.name for file in files) if len(files) == 2 else f"{files[0].name} and those beside it"
    limit = None if len(needed) > 1 else 1  # of a set that is not needed, one row is enough to list its languages
    return Source(name, islice(aligned.rows(files, labels, name), limit), files[0].named_by_user)


def _may_be_wanted(label: str, wanted: tuple[Language, ...]) -> bool:
    language = Language.find(label)
    return language is None or is_wanted(language, wanted)


def _seems_wanted(file: File, wanted: tuple[Language, ...]) -> bool:
    """Whether a file that was found in a folder, and cannot be read, is worth a warning."""
    found = file_label(file.plain, wanted)
    return file.suffix in (".txt", ".xls", ".ods", ".sdltm") or bool(found and _may_be_wanted(found[0], wanted))


def _is_table(file: File) -> bool:
    with suppress(InputError):
        return delimited.has_tabs(delimited.opening(file))
    return False


def _refuse(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    try:
        is_empty = not delimited.opening(file)
    except InputError as error:
        raise NotParallelText(f"{error} Polygraft reads {FORMATS}.") from error
    if is_empty:
        raise NotParallelText(f"{file.name} is empty. Check that it was copied whole.")
    raise NotParallelText(f"{file.name} has no partner in another language, and no columns. Give {FORMATS}.")
