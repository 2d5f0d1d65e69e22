"""A text's vectors on disk, written in chunks so that an interrupted run resumes and a repeated one starts at once."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from polygraft.core import files
from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.core.progress import progress

if TYPE_CHECKING:
    from polygraft.mining.encoders import Encoder

CHUNK = 2048  # sentences
STORED = np.dtype(np.float16)
DAYS_KEPT = 30


class Embeddings:
    """Unit vectors about the text's own mean. The mean says more about the language than about any sentence."""

    def __init__(self, stored: np.ndarray, path: Path | None = None) -> None:
        self.stored, self.path = stored, path
        self.width: int = stored.shape[1]
        self._mean = stored.mean(axis=0, dtype=np.float64).astype(np.float32)

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return _unit(self.stored[rows] - self._mean)

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        return (self[start : start + size] for start in range(0, len(self), size))


def embed(sentences: Sequence[str], language: Language, encoder: "Encoder") -> Embeddings:
    """The vectors of `sentences`, computing only those that the cache lacks."""
    path = files.cache("embeddings") / f"{_key(sentences, language, encoder)}.f16"
    width = encoder.embed(sentences[:1], language).shape[1]
    with FileLock(path.with_suffix(".lock")):
        path.touch()
        _forget_unused(path.parent)
        done = _resume(path, len(sentences), width * STORED.itemsize)
        _append(path, sentences[done:], language, encoder)
    return Embeddings(np.memmap(path, STORED, "r", shape=(len(sentences), width)), path)


def _key(sentences: Sequence[str], language: Language, encoder: "Encoder") -> str:
    digest = hashlib.sha256(f"{encoder.fingerprint}\n{language}\n".encode())
    for sentence in sentences:
        digest.update(f"{sentence}\n".encode())
    return digest.hexdigest()[:32]


def _resume(path: Path, rows: int, row_bytes: int) -> int:
    """How many rows are there already. A chunk that was cut short is dropped."""
    size = path.stat().st_size
    if size == rows * row_bytes:
        return rows
    done = min(size // row_bytes, rows) // CHUNK * CHUNK
    os.truncate(path, done * row_bytes)
    needed, free = (rows - done) * row_bytes, shutil.disk_usage(path.parent).free
    if needed > free:
        raise InputError(
            f"The embeddings need {needed >> 20:,} MiB, and {path.parent} has {free >> 20:,} MiB free. "
            "Make room, or set POLYGRAFT_CACHE to a folder on a larger disk."
        )
    return done


def _append(path: Path, sentences: Sequence[str], language: Language, encoder: "Encoder") -> None:
    with path.open("ab") as stream, progress(f"Embedding {language.name}", len(sentences)) as advance:
        for start in range(0, len(sentences), CHUNK):
            vectors = encoder.embed(sentences[start : start + CHUNK], language)
            if not np.isfinite(vectors).all():
                raise InputError(f"'{encoder.name}' gives vectors that are not finite. Choose another --encoder.")
            stream.write(_unit(vectors).astype(STORED).tobytes())
            stream.flush()
            os.fsync(stream.fileno())
            advance(len(vectors))


def _forget_unused(folder: Path) -> None:
    oldest = time.time() - DAYS_KEPT * 24 * 3600
    for path in [*folder.glob("*.f16"), *folder.glob("*.npz")]:
        if path.stat().st_mtime < oldest:
            files.remove(path)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)
