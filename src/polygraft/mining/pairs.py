"""From two embedded texts to their sentence pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polygraft.mining.embeddings import Embeddings
from polygraft.mining.margin import K, Matches, match, weigh_lengths
from polygraft.mining.search import search
from polygraft.mining.threshold import choose_threshold, expected_false

FEWEST_SENTENCES = K + 1  # a decoy needs K neighbours beyond the nearest


class Text(NamedTuple):
    sentences: Sequence[str]
    embeddings: Embeddings


@dataclass(frozen=True)
class Found:
    source: Text
    target: Text
    matches: Matches  # also those below the threshold
    threshold: float | None  # None if no margin stands out from chance
    count: int
    expected_false: float

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """The pairs that reach the threshold, best first."""
        rows = zip(self.matches.sources[: self.count], self.matches.targets[: self.count], strict=True)
        return ((self.source.sentences[one], self.target.sentences[other]) for one, other in rows)


def find_pairs(source: Text, target: Text, threshold: float | None = None, *, exact: bool | None = None) -> Found:
    forward = search(source.embeddings, target.embeddings, exact=exact)
    backward = search(target.embeddings, source.embeddings, exact=exact)
    forward, backward = weigh_lengths(forward, backward, source.sentences, target.sentences)
    matches, decoys = match(forward, backward), match(forward.ranks(1), backward.ranks(1))
    if threshold is None:
        threshold = choose_threshold(matches.margins, decoys.margins)
    count = 0 if threshold is None else int(np.count_nonzero(matches.margins >= threshold))
    false = min(count, float(expected_false(matches.margins, decoys.margins)[count - 1]))
    return Found(source, target, matches, threshold, count, false)
