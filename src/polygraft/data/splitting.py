"""Keep training data apart from the data that judges it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.bitext import Bitext
from polygraft.data.near import BATCH, Index

CANDIDATES_PER_PLACE = 3
FEW = 2  # a validation pair that takes no more near-duplicates out of training is as good as any
AFFORDABLE = 0.05  # the share of the bitext that may be lost as near-duplicates


def split(bitext: Bitext, size: int, seed: int) -> tuple[Bitext, Bitext]:
    """Training and validation pairs, with no near-duplicate of either side of a validation pair left in training.

    Pairs with many near-duplicates are left in training, so validation has fewer than `size` pairs if nearly all are
    like that. It never has more than half of the bitext.
    """
    if size < 1 or not len(bitext):
        return bitext, bitext.take([])
    size = max(1, min(size, len(bitext) // 2))
    count = min(len(bitext), CANDIDATES_PER_PLACE * size)
    drawn = np.random.default_rng(seed).choice(len(bitext), count, replace=False)
    candidates = bitext.take(drawn)
    indexes = [Index(candidates.sources), Index(candidates.targets)]
    near = _near(bitext, indexes)
    costs = np.maximum(*(index.hits() for index in indexes)) - 1  # each pair finds itself
    order = np.argsort(np.maximum(costs, FEW), kind="stable")[:size]
    affordable = np.searchsorted(np.cumsum(costs[order]), max(size, AFFORDABLE * len(bitext)), side="right")
    chosen = np.sort(drawn[order[: max(1, affordable)]])
    near[near] = overlaps(bitext.take(np.flatnonzero(near)), [bitext.take(chosen)])
    if near.all():
        raise InputError(
            f"The {len(bitext):,} {bitext.direction} pairs are too few or too much alike to set any aside for "
            "validation. Give more data, or a validation set with --dev."
        )
    return bitext.take(np.flatnonzero(~near)), bitext.take(chosen)


def without(bitext: Bitext, held_out: Sequence[Bitext]) -> Bitext:
    """The pairs of which neither side is a near-duplicate of a held-out sentence in its language."""
    return bitext.take(np.flatnonzero(~overlaps(bitext, held_out)))


def overlaps(bitext: Bitext, held_out: Sequence[Bitext]) -> NDArray[np.bool_]:
    sides = [_sentences_in(language, held_out) for language in bitext.direction]
    return _near(bitext, [Index(side) if side else None for side in sides])


def _sentences_in(language: Language, bitexts: Sequence[Bitext]) -> list[str]:
    views = (view for bitext in bitexts for view in (bitext, bitext.reversed()))
    alike = (view for view in views if view.direction.source.code == language.code)
    return list(dict.fromkeys(text for view in alike for text in view.sources))


def _near(bitext: Bitext, indexes: Sequence[Index | None]) -> NDArray[np.bool_]:
    near = np.zeros(len(bitext), bool)
    for number, sides in enumerate(bitext.chunks(BATCH) if any(indexes) else ()):
        for texts, index in zip(sides, indexes, strict=True):
            if index:
                near[number * BATCH + index.find(texts)] = True
    return near
