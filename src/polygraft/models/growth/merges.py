"""Learn subwords by byte-pair encoding on top of the base's own segmentation.

Each new piece joins two neighbours. It can therefore change a word only if those two stand side by side in it, and
leaving out the pairs that do so in the old languages leaves their text exactly as it was.
"""

import heapq
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from polygraft.models.subwords import SPACE

Word = tuple[str, ...]
Merge = tuple[str, str]

LONGEST_PIECE = 16
# A piece has to be seen often enough to be learnt, and to shorten the text by enough to earn its row.
LEAST_COUNT, LEAST_SAVING = 20, 1e-4


def count_words(rows: Iterable[list[str]]) -> Counter[Word]:
    return Counter(word for pieces in rows for word in _words(pieces))


def joinable(words: Iterable[Word]) -> set[str]:
    """Every string that a run of neighbouring pieces spells: a new piece among them would capture one of the words."""
    spans = ((word, start) for word in words for start in range(len(word)))
    return {
        "".join(word[start:end])
        for word, start in spans
        for end in range(start + 2, min(len(word), start + LONGEST_PIECE) + 1)
    }


def learn(words: Counter[Word], worth: Callable[[str], float]) -> list[Merge]:
    """The merges worth a row, best first. `worth` weighs each occurrence of a piece, and rules it out with 0."""
    threshold = max(LEAST_COUNT, LEAST_SAVING * sum(len(word) * count for word, count in words.items()))
    pairs = _Pairs(words)
    queue: list[tuple[float, Merge]] = []
    learnt: dict[str, Merge] = {}

    def value(pair: Merge) -> float:
        piece = "".join(pair)
        return pairs.counts[pair] * worth(piece) if piece not in learnt and _is_wordlike(piece) else 0

    def offer(changed: Iterable[Merge]) -> None:
        for pair in changed:
            if pairs.counts[pair] >= threshold and (gain := value(pair)) >= threshold:
                heapq.heappush(queue, (-gain, pair))

    offer(list(pairs.counts))
    while queue:
        offered, pair = heapq.heappop(queue)
        if -offered == value(pair):  # otherwise a later entry has its present count
            learnt["".join(pair)] = pair
            offer(pairs.merge(pair))
    return list(learnt.values())


class _Pairs:
    """How often each pair of neighbours occurs, kept up to date as pairs are merged."""

    def __init__(self, words: Counter[Word]) -> None:
        self.words, self.frequencies = list(words), list(words.values())
        self.counts: Counter[Merge] = Counter()
        self.places: defaultdict[Merge, set[int]] = defaultdict(set)
        for place in range(len(self.words)):
            self._count(place, +1)

    def merge(self, pair: Merge) -> set[Merge]:
        """Join the pair everywhere, and return the pairs whose counts may have changed."""
        changed: set[Merge] = set()
        for place in self.places.pop(pair):
            changed.update(self._count(place, -1))
            self.words[place] = _joined(self.words[place], pair)
            changed.update(self._count(place, +1))
        return changed

    def _count(self, place: int, sign: int) -> list[Merge]:
        pairs = list(pairwise(self.words[place]))
        for pair in pairs:
            self.counts[pair] += sign * self.frequencies[place]
            self.places[pair].add(place)
        return pairs


def _joined(word: Word, pair: Merge) -> Word:
    pieces: list[str] = []
    for piece in word:
        if pieces and (pieces[-1], piece) == pair:
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return tuple(pieces)


def _words(pieces: list[str]) -> Iterator[Word]:
    starts = [index for index, piece in enumerate(pieces) if index == 0 or piece.startswith(SPACE)]
    return (tuple(pieces[start:end]) for start, end in pairwise([*starts, len(pieces)]))


def _is_wordlike(piece: str) -> bool:
    letters = piece.removeprefix(SPACE)
    return len(piece) <= LONGEST_PIECE and all(unicodedata.category(letter)[0] in "LM" for letter in letters)
