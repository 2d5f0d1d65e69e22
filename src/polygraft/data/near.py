"""Find the near-duplicates of a set of sentences in a stream of others, in time linear in the stream."""

from collections.abc import Sequence

import numpy as np

from polygraft.data.signatures import Hashes, Positions, Sentences

BATCH = 1024
LONG = 12  # words: from here on, sentences are also near-duplicates if they share enough runs of three words
SHARED_TRIGRAMS = 0.6


class Index:
    """Held-out sentences in one language, to look other sentences up against."""

    def __init__(self, texts: Sequence[str]) -> None:
        parts = [Sentences(texts[start : start + BATCH]) for start in range(0, len(texts), BATCH)]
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
        found, owners = self._trigrams.spread(*self._trigrams.find(*sentences.trigrams()))
        couples, shared = np.unique(found * len(self._lengths) + owners, return_counts=True)
        found, owners = np.divmod(couples, len(self._lengths))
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
        self._bits = min(len(hashes).bit_length() + 4, 27)
        self._seen = np.zeros(2**self._bits, bool)
        self._seen[self._slots(hashes)] = True

    def find(self, hashes: Hashes, owners: Positions) -> tuple[Positions, Positions]:
        """The owners of those hashes that are here, and the first entry here for each."""
        likely = np.flatnonzero(self._seen[self._slots(hashes)])
        entries = np.minimum(np.searchsorted(self.hashes, hashes[likely]), len(self.hashes) - 1)
        is_here = self.hashes[entries] == hashes[likely]
        return owners[likely[is_here]], entries[is_here]

    def spread(self, found: Positions, entries: Positions) -> tuple[Positions, Positions]:
        """Pair each of `found` with the sentences here that have its hash, and not only the first."""
        following = entries[:, None] + np.arange(self.MAX_OWNERS)
        is_same = self.hashes.take(following, mode="clip") == self.hashes[entries, None]
        rows, steps = np.nonzero(is_same & (following < len(self.hashes)))
        return found[rows], self.owners[following[rows, steps]]

    def _slots(self, hashes: Hashes) -> Positions:
        return ((hashes * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(64 - self._bits)).view(np.int64)
