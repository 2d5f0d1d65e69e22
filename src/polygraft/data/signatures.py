"""Hashes that near-duplicate sentences share, computed for thousands of sentences at once.

A sentence is its letters alone, folded to lower case, so case, punctuation, numbers and spacing count for nothing.
They are hashed as a polynomial modulo 2**64, which makes the hash of any span, or of all but a span, a subtraction.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

BASE = 0x9E3779B97F4A7C15
MIN_WORDS = 4  # a shorter sentence with a word changed is another sentence
# Scripts written without spaces, where each character counts as a word: Thai and Lao, Myanmar, Khmer, kana and Han.
UNSPACED = [(0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0xA000), (0x20000, 0x32400)]
KNOWN = 0x32400  # no later code point is a letter

Hashes = NDArray[np.uint64]
Positions = NDArray[np.int64]


class Sentences:
    """Some sentences, cut into words. Each method returns hashes, and the sentence that each belongs to."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        folded = "\n".join([unicodedata.normalize("NFKC", text).casefold().replace("\n", " ") for text in texts])
        points = np.minimum(np.frombuffer(folded.encode("utf-32-le"), np.uint32), KNOWN)
        is_letter, stands_alone = _classes()
        at = np.flatnonzero(is_letter[points])
        letters = points[at]
        alone = stands_alone[letters]
        starts = np.flatnonzero((np.diff(at, prepend=-2) > 1) | alone | np.roll(alone, 1))
        self._words = np.append(starts, len(letters))  # word i is letters[_words[i] : _words[i + 1]]
        self._owner = np.searchsorted(np.flatnonzero(points == ord("\n")), at[starts])
        self.lengths = np.bincount(self._owner, minlength=len(texts))  # in words
        self._bounds = self._words[np.append(0, np.cumsum(self.lengths))]  # the same for sentences
        powers, self._inverses = _powers(len(letters).bit_length())
        self._sums = np.append(np.uint64(0), np.cumsum(letters * powers[: len(letters)]))

    def variants(self) -> tuple[Hashes, Positions]:
        """Each sentence whole and without each of its words, so two that differ in one word share a hash."""
        whole = self._span(self._bounds[:-1], self._bounds[1:])
        for at in np.flatnonzero(self.lengths == 0).tolist():
            whole[at] = xxh3_64_intdigest(self._texts[at].encode())
        words = np.flatnonzero(self.lengths[self._owner] >= MIN_WORDS)
        owner, start, end = self._owner[words], self._words[words], self._words[words + 1]
        first, last = self._bounds[owner], self._bounds[owner + 1]
        rest = self._span(first, start) + (self._sums[last] - self._sums[end]) * self._inverses[first + end - start]
        return np.concatenate([whole, rest]), np.concatenate([np.arange(len(whole)), owner])

    def trigrams(self) -> tuple[Hashes, Positions]:
        """Each run of three words."""
        words = np.flatnonzero(self._owner[:-2] == self._owner[2:])
        return self._span(self._words[words], self._words[words + 3]), self._owner[words]

    def _span(self, start: Positions, end: Positions) -> Hashes:
        return (self._sums[end] - self._sums[start]) * self._inverses[start]


@cache
def _classes() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    is_letter = np.array([unicodedata.category(chr(point))[0] in "LM" for point in range(KNOWN)] + [False])
    stands_alone = np.zeros_like(is_letter)
    for first, end in UNSPACED:
        stands_alone[first:end] = True
    return is_letter, stands_alone


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """The first 2**bits powers of the base, and of its inverse."""
    bases = np.array([BASE, pow(BASE, -1, 2**64)], np.uint64)
    powers, inverses = np.cumprod(bases[:, None].repeat(2**bits, axis=1), axis=1, dtype=np.uint64)
    return powers, inverses
