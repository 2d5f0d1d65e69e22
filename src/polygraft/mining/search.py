"""Nearest neighbours by cosine, with FAISS."""

import math
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from polygraft.core.errors import require
from polygraft.core.files import whole
from polygraft.core.progress import progress
from polygraft.mining.embeddings import Embeddings

NEIGHBOURS = 16
LARGEST_EXACT = 200_000  # sentences; a larger text gets a compressed, approximate index
SHORTLIST = 64  # what the approximate index proposes, to be scored again from the stored vectors
PROBES = 64
TRAINING_ROWS_PER_LIST = 40
BLOCK = 512


class Neighbours(NamedTuple):
    """For each sentence, its nearest in the other language, nearest first. Both are [sentences, neighbours]."""

    rows: np.ndarray
    similarities: np.ndarray

    @classmethod
    def ranked(cls, rows: np.ndarray, similarities: np.ndarray) -> "Neighbours":
        order = np.argsort(-similarities, axis=1, kind="stable")
        return cls(np.take_along_axis(rows, order, 1), np.take_along_axis(similarities, order, 1))

    def ranks(self, start: int, stop: int | None = None) -> "Neighbours":
        return Neighbours(self.rows[:, start:stop], self.similarities[:, start:stop])


def require_faiss() -> ModuleType:
    return require("faiss", "mine", "Mining")


def search(queries: Embeddings, keys: Embeddings, *, exact: bool | None = None) -> Neighbours:
    """The nearest `keys` to each query. The similarities are exact even where the search is not.

    The result is kept beside vectors that are on disk, for a run that resumes.
    """
    exact = len(keys) <= LARGEST_EXACT if exact is None else exact
    if not (queries.path and keys.path):
        return _search(queries, keys, exact)
    path = queries.path.with_name(f"{queries.path.stem}-{keys.path.stem}{'-exact' * exact}.npz")
    if not path.exists():
        found = _search(queries, keys, exact)
        with whole(path) as scratch:
            np.savez(scratch, *found)
    with np.load(path) as stored:
        return Neighbours(*stored.values())


def _search(queries: Embeddings, keys: Embeddings, exact: bool) -> Neighbours:
    index = require_faiss().IndexFlatIP(keys.width) if exact else _approximate_index(keys)
    for block in keys.blocks(BLOCK):
        index.add(block)
    found = []
    with progress("Searching", len(queries)) as advance:
        for block in queries.blocks(BLOCK):
            similarities, rows = index.search(block, min(NEIGHBOURS if exact else SHORTLIST, len(keys)))
            found.append(Neighbours(rows, similarities) if exact else _scored_again(block, keys, rows))
            advance(len(block))
    return Neighbours(*map(np.concatenate, zip(*found, strict=True)))


def _approximate_index(keys: Embeddings) -> Any:
    """Inverted lists of product-quantised vectors, at one bit a dimension where the width allows."""
    faiss = require_faiss()
    lists, parts = math.isqrt(len(keys)), keys.width // math.gcd(keys.width, 4)
    index = faiss.index_factory(keys.width, f"IVF{lists},PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    index.nprobe, index.cp.min_points_per_centroid = PROBES, 1  # the second silences a warning
    sample = np.random.default_rng(0).permutation(len(keys))[: lists * TRAINING_ROWS_PER_LIST]
    index.train(keys[np.sort(sample)])
    return index


def _scored_again(block: np.ndarray, keys: Embeddings, rows: np.ndarray) -> Neighbours:
    similarities = np.einsum("qd,qnd->qn", block, keys[rows])
    similarities[rows < 0] = -1  # the lists that were probed held too few
    nearest = Neighbours.ranked(rows.clip(min=0), similarities).ranks(0, NEIGHBOURS)
    return Neighbours(*map(np.copy, nearest))  # a view would keep the whole shortlist alive
