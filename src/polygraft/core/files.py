"""Files and folders that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path
from xxhash import xxh3_128

from polygraft.core.errors import InputError, PolygraftError

PARTIAL = ".partial-"
LEAST_FREE = 1 << 22  # bytes


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at, and move that to `path` if nothing goes wrong."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(path)
    except Exception as error:  # torch, safetensors and Arrow each have their own for a full disk
        if shutil.disk_usage(path.parent).free < LEAST_FREE:
            raise PolygraftError(f"The disk is full at '{path}'. Free some space, and repeat the command.") from error
        raise
    finally:
        remove(scratch)


def _flush(path: Path) -> None:
    """Otherwise a machine that loses power may keep the new name and lose the content."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def require_space(folder: Path, size: int, purpose: str) -> None:
    """What the folder holds already counts towards `size`."""
    held, free = sum(path.stat().st_size for path in folder.rglob("*")), shutil.disk_usage(folder).free
    if size > held + free:
        raise InputError(
            f"{purpose} needs at least {size / 2**30:.1f} GiB at '{folder}', and its disk has {free / 2**30:.1f} free. "
            "Free some space, or give an --out on a larger disk."
        )


def write_text(path: Path, text: str) -> None:
    with whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def cache(kind: str) -> Path:
    """The folder for one kind of result that can be made again. `POLYGRAFT_CACHE` moves them all."""
    root = Path(os.environ.get("POLYGRAFT_CACHE") or user_cache_path("polygraft"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
    (root / kind).mkdir(exist_ok=True)
    return root / kind


def digest(paths: Iterable[Path]) -> str:
    """A fingerprint of the files' content, wherever they lie."""
    total = xxh3_128()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                total.update(block)
    return total.hexdigest()
