"""The cleaning rules. Their limits come from the bitext itself, so they hold for any languages and domain."""

import re
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from polygraft.core.languages import Direction
from polygraft.core.progress import progress
from polygraft.data import identify
from polygraft.data.bitext import Bitext
from polygraft.data.rows import Reason

SAMPLE = 20_000
MIN_SAMPLE = 50  # fewer pairs say too little about what is usual
LONGEST = (500, 4000)  # characters: the limit of length lies between these
LENGTH_SIGMAS = 4.0
RATIO_SIGMAS = 2.5
MIN_RATIO, MIN_RATIO_UNSAMPLED = 2.2, 3.0  # sides that are closer in length than this always stay
MIN_GAP = 12  # bytes: and so do terms such as "Go" and "Continuer"
TERM_WORDS, NAME_WORDS = 3, 6
SENTENCE_END = re.compile(r"(?<!\.)[.!?。！？।؟][\"'“”»]?$")
SWAP_ODDS = 20

Reasons = NDArray[np.uint8]
Mask = NDArray[np.bool_]


def judge(bitext: Bitext) -> Reasons:
    """The `Reason` to drop each pair, if any."""
    reasons = np.where(_duplicates(bitext), Reason.DUPLICATE, Reason.NONE).astype(np.uint8)
    left = np.flatnonzero(reasons == Reason.NONE)
    distinct = bitext.take(left)
    lengths, done = Lengths.usual_in(distinct), 0
    with progress("Cleaning", len(left)) as advance:
        for sources, targets in distinct.arrays():
            reasons[left[done : done + len(sources)]] = _judge(sources, targets, bitext.direction, lengths)
            done += len(sources)
            advance(len(sources))
    return reasons


def _duplicates(bitext: Bitext) -> Mask:
    """Every pair but the first with the same two sides, at eight bytes of memory for each."""
    separator = pa.scalar("\t", pa.large_string())
    joined = (pc.binary_join_element_wise(*sides, separator).cast(pa.large_binary()) for sides in bitext.arrays())
    hashes = np.fromiter((xxh3_64_intdigest(pair) for pairs in joined for pair in pairs.to_pylist()), np.uint64)
    repeated = np.ones(len(hashes), bool)
    repeated[np.unique(hashes, return_index=True)[1]] = False
    return repeated


def _judge(source_array: pa.Array, target_array: pa.Array, direction: Direction, lengths: "Lengths") -> Reasons:
    sources, targets = source_array.to_pylist(), target_array.to_pylist()
    same = pc.equal(_folded(source_array), _folded(target_array)).to_numpy(zero_copy_only=False)
    copied = np.zeros_like(same)
    copied[same] = [not _needs_no_translation(sources[at]) for at in np.flatnonzero(same)]
    swapped, foreign = np.zeros((2, len(same)), bool)
    differing = [list(compress(side, (~same).tolist())) for side in (sources, targets)]
    swapped[~same], foreign[~same] = _languages(differing[0], differing[1], direction)
    verdicts = {
        Reason.UNTRANSLATED_COPY: copied,
        Reason.SWAPPED_COLUMNS: swapped,
        Reason.TOO_LONG: lengths.too_long(source_array, target_array),
        Reason.LENGTH_RATIO: lengths.too_unequal(source_array, target_array),
        Reason.WRONG_LANGUAGE: foreign,
    }
    return np.select(list(verdicts.values()), list(verdicts)).astype(np.uint8)


def _folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim(pc.ascii_lower(texts), " .!?:;…。！？\"'„“”«»")


def _needs_no_translation(text: str) -> bool:
    """Whether a text is a name, a term such as OK, or code, rather than a sentence."""
    words = [word for word in identify.words_in(text).split() if any(map(str.isalpha, word))]
    size = len("".join(words).encode())
    if SENTENCE_END.search(text) and (any(map(str.islower, words[1:])) or (not _has_case(text) and size > 9)):
        return False
    capitalised = sum(not word.islower() for word in words if _has_case(word))
    return (len(words) <= TERM_WORDS and size <= 15 * TERM_WORDS) or len(words) <= min(NAME_WORDS, 1.5 * capitalised)


def _has_case(text: str) -> bool:
    return text.lower() != text.upper()


def _languages(sources: list[str], targets: list[str], direction: Direction) -> tuple[Mask, Mask]:
    """The pairs whose sides are each in the other's language, and those with a side in neither."""
    own = np.array([identify.likelihoods(*side) for side in zip((sources, targets), direction, strict=True)])
    doubtful = np.flatnonzero(own.min(axis=0) < 0.5)
    sides = [[side[at] for at in doubtful] for side in (targets, sources)]
    crossed = np.array([identify.likelihoods(*side) for side in zip(sides, direction, strict=True)])
    swapped = np.zeros(len(sources), bool)
    is_likelier = (crossed[::-1] >= own[:, doubtful]).all(axis=0) & (crossed.min(axis=0) > 0.1)
    swapped[doubtful] = is_likelier & (crossed.prod(axis=0) > SWAP_ODDS * own[:, doubtful].prod(axis=0))
    return swapped & all(map(identify.knows, direction)), own.min(axis=0) < identify.DOUBT


@dataclass(frozen=True)
class Lengths:
    """What lengths are usual in a bitext, by medians that noise does not move.

    A pair is unequal only if it is so both in characters and in bytes, since a Latin name in Chinese or Russian text
    upsets one measure or the other. As in Gale and Church (1993), the spread of the difference grows with the root
    of the length.
    """

    longest: NDArray[np.float64]  # for each side
    ratios: NDArray[np.float64]  # of target to source, for each measure
    spreads: NDArray[np.float64]
    min_ratio: float

    @classmethod
    def usual_in(cls, bitext: Bitext) -> Self:
        if len(bitext) < MIN_SAMPLE:
            return cls(np.full((2, 1), LONGEST[1]), np.ones((2, 1)), np.full((2, 1), 1.0), MIN_RATIO_UNSAMPLED)
        source, target = _measures(*next(bitext.sample(SAMPLE, seed=0).arrays(SAMPLE)))
        logs = np.log([source[0], target[0]])
        centre = np.median(logs, axis=1, keepdims=True)
        longest = np.exp(centre + LENGTH_SIGMAS * _sigma(logs - centre)).clip(*LONGEST)
        ratios = np.median(target / source, axis=1, keepdims=True)
        return cls(longest, ratios, _sigma(_gaps(source * ratios, target)), MIN_RATIO)

    def too_long(self, sources: pa.Array, targets: pa.Array) -> Mask:
        return np.logical_or(*_measures(sources, targets)[:, 0] > self.longest)

    def too_unequal(self, sources: pa.Array, targets: pa.Array) -> Mask:
        source, target = _measures(sources, targets)
        expected = source * self.ratios
        is_rare = np.abs(_gaps(expected, target)) > RATIO_SIGMAS * self.spreads
        is_wide = np.maximum(expected / target, target / expected) > self.min_ratio
        return np.all(is_rare & is_wide, axis=0) & (np.abs(expected - target)[1] > MIN_GAP)


def _measures(*sides: pa.Array) -> NDArray[np.float64]:
    """Lengths, shaped (side, characters or bytes, pair)."""
    return np.array([[pc.utf8_length(side).to_numpy(), pc.binary_length(side).to_numpy()] for side in sides], float)


def _gaps(expected: NDArray[np.float64], actual: NDArray[np.float64]) -> NDArray[np.float64]:
    return (actual - expected) / np.sqrt((actual + expected) / 2)


def _sigma(deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    """The standard deviation of each row, estimated from its median."""
    return 1.4826 * np.median(np.abs(deviations), axis=1, keepdims=True)
