"""The cache of corpora: files named by a digest of what they were made from, the least recently used going first."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from xxhash import xxh3_128

from polygraft.core import files

MAX_BYTES = 20 * 2**30
MAX_ENTRIES = 1000
LIBRARIES = ("langcodes", "lxml", "openpyxl", "py3langid")


def entry(ingredients: Iterable[str | bytes], suffix: str) -> Path:
    """Where the result for these ingredients is, or is to be written."""
    digest = xxh3_128(_program())
    for ingredient in ingredients:
        digest.update(xxh3_128(os.fsencode(ingredient)).digest())
    path = files.cache("corpora") / f"{digest.hexdigest()}{suffix}"
    with suppress(FileNotFoundError):
        os.utime(path)
    return path


def trim(keep: Path) -> None:
    """Bring the cache within its bounds. A run that has a removed file mapped goes on reading it."""
    entries = []
    for path in keep.parent.iterdir():
        with suppress(FileNotFoundError):  # another run is trimming too
            entries.append((path.stat(), path))
    size = 0
    for count, (status, path) in enumerate(sorted(entries, key=lambda each: -each[0].st_mtime), 1):
        size += status.st_size
        is_being_written = path.name.startswith(files.PARTIAL) and status.st_mtime > keep.stat().st_mtime - 3600
        if (size > MAX_BYTES or count > MAX_ENTRIES) and path != keep and not is_being_written:
            with suppress(OSError):
                path.unlink()


@cache
def _program() -> bytes:
    """A digest of the code that makes the entries, so that none outlives a change to it."""
    package = Path(__file__).parent
    code = [path.read_bytes() for path in (*sorted(package.rglob("*.py")), package.parent / "core" / "languages.py")]
    return xxh3_128(b"".join(code) + " ".join(map(version, LIBRARIES)).encode()).digest()
