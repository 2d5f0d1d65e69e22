"""Keep training data apart from the data that judges it."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.bitext import Bitext
from polygraft.data.signatures import Hashes, Positions, Sentences

LONG = 12  # words: from here on, sentences are also near-duplicates if they share enough runs of three words
SHARED_TRIGRAMS = 0.6
CANDIDATES_PER_PLACE = 3
FEW = 2  # a validation pair that takes no more near-duplicates out of training is as good as any
AFFORDABLE = 0.05  # the share of the bitext that may be lost as near-duplicates
BATCH = 1024


def split(bitext: Bitext, size: int, seed: int) -> tuple[Bitext, Bitext]:
    """Training and validation pairs, with no near-duplicate of either side of a validation pair left in training.

    Pairs with many near-duplicates are left in training, so validation has fewer than `size` pairs if nearly all are
    like that. It never has more than half of the bitext.
    """
    if size < 1:
        return bitext, bitext.take([])
    size = max(1, min(size, len(bitext) // 2))
    drawn = np.random.default_rng(seed).choice(
        len(bitext), min(len(bitext), CANDIDATES_PER_PLACE * size), replace=False
    )
    indexes = [Index(side) for side in (bitext.take(drawn).sources, bitext.take(drawn).targets)]
    near = _near(bitext, [[index] for index in indexes])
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
    return _near(bitext, [[Index(side)] if side else [] for side in sides])


def _sentences_in(language: Language, bitexts: Sequence[Bitext]) -> list[str]:
    views = (view for bitext in bitexts for view in (bitext, bitext.reversed()))
    alike = (view for view in views if view.direction.source.code == language.code)
    return list(dict.fromkeys(text for view in alike for text in view.sources))


def _near(bitext: Bitext, indexes: Sequence[Sequence["Index"]]) -> NDArray[np.bool_]:
    near = np.zeros(len(bitext), bool)
    for number, sides in enumerate(bitext.chunks(BATCH) if any(indexes) else ()):
        for texts, own in zip(sides, indexes, strict=True):
            for index in own:
                near[number * BATCH + index.find(texts)] = True
    return near


class Index:
    """Held-out sentences in one language, to look other sentences up against."""

    def __init__(self, texts: Sequence[str]) -> None:
        parts = [Sentences(texts[start : start + BATCH]) for start in range(0, len(texts) or 1, BATCH)]
        self._lengths = np.concatenate([part.lengths for part in parts])
        self._variants = _Lookup([part.variants() for part in parts])
        self._trigrams = _Lookup([part.trigrams() for part in parts])
        self._variant_hits = np.zeros(len(self._variants.hashes), np.int64)
        self._trigram_hits = np.zeros(len(texts), np.int64)

    def find(self, texts: Sequence[str]) -> Positions:
        """Which of `texts` are near-duplicates of a sentence here, in any order and with repeats."""
        sentences = Sentences(texts)
        found, entries = self._variants.find(*sentences.variants())
        np.add.at(self._variant_hits, entries, 1)
        similar, owners = self._similar(sentences)
        np.add.at(self._trigram_hits, owners, 1)
        return np.concatenate([found, similar])

    def hits(self) -> Positions:
        """About how many of the texts looked up so far were near-duplicates of each sentence here."""
        variants, hits = self._variants, np.zeros_like(self._trigram_hits)
        counts = self._variant_hits[np.searchsorted(variants.hashes, variants.hashes)]
        copies = np.full_like(hits, np.iinfo(np.int64).max)  # these share every variant, so count them once
        np.minimum.at(copies, variants.owners, counts)
        np.add.at(hits, variants.owners, counts - copies[variants.owners])
        return np.maximum(hits + copies, self._trigram_hits)

    def _similar(self, sentences: Sentences) -> tuple[Positions, Positions]:
        """Long sentences that share most of their trigrams with one sentence here, and that sentence."""
        found, entries = self._trigrams.find(*sentences.trigrams())
        found, owners = self._trigrams.spread(found, entries)
        couples, shared = np.unique(found * len(self._lengths) + owners, return_counts=True)
        found, owners = np.divmod(couples, len(self._lengths) or 1)
        longer = np.maximum(sentences.lengths[found], self._lengths[owners])
        is_near = (longer >= LONG) & (shared >= SHARED_TRIGRAMS * (longer - 2))
        return found[is_near], owners[is_near]


class _Lookup:
    """Sorted hashes with the sentences that have them, behind a bitmap that turns most others away in one step."""

    MAX_OWNERS = 4  # a trigram that more sentences have says little about any of them

    def __init__(self, batches: Sequence[tuple[Hashes, Positions]]) -> None:
        hashes = np.concatenate([hashes for hashes, _ in batches])
        owners = np.concatenate([number * BATCH + owners for number, (_, owners) in enumerate(batches)])
        order = np.argsort(hashes, kind="stable")
        self.hashes, self.owners = hashes[order], owners[order]
        self._bits = len(hashes).bit_length() + 4
        self._seen = np.zeros(2**self._bits, bool)
        self._seen[self._slots(hashes)] = True

    def find(self, hashes: Hashes, owners: Positions) -> tuple[Positions, Positions]:
        """The owners of those hashes that are here, and the first entry here for each."""
        likely = np.flatnonzero(self._seen[self._slots(hashes)])
        entries = np.minimum(np.searchsorted(self.hashes, hashes[likely]), len(self.hashes) - 1)
        is_here = self.hashes[entries] == hashes[likely]
        return owners[likely[is_here]], entries[is_here]

    def spread(self, found: Positions, entries: Positions) -> Iterator[Positions]:
        """Pair each of `found` with the sentences here that have its hash, and not only the first."""
        following = np.minimum(entries[:, None] + np.arange(self.MAX_OWNERS), len(self.hashes) - 1)
        rows, steps = np.nonzero(self.hashes[following] == self.hashes[entries, None])
        return iter((found[rows], self.owners[following[rows, steps]]))

    def _slots(self, hashes: Hashes) -> Positions:
        return ((hashes * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(64 - self._bits)).view(np.int64)
