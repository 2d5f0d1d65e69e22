"""Write pairs as JSON Lines."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic_core import to_json

from polygraft.core.files import whole
from polygraft.data.bitext import Bitext


def write_pairs(path: Path, bitext: Bitext) -> None:
    """Save a bitext in Hugging Face's layout, keyed as its languages were written."""
    source, target = (language.written or str(language) for language in bitext.direction)
    pairs = (pair for sides in bitext.chunks() for pair in zip(*sides, strict=True))
    write_records(path, ({"translation": {source: one, target: other}} for one, other in pairs))


def write_records(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    with whole(path) as scratch, scratch.open("wb", buffering=2**20) as stream:
        stream.writelines(to_json(record) + b"\n" for record in records)
