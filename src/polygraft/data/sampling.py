"""Text of each language, in shares that a temperature evens out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from polygraft.core.languages import Language
from polygraft.data.bitext import Bitext

MOST_LINES = 2_000_000


def by_temperature(sizes: Sequence[int], temperature: float) -> np.ndarray:
    """Shares in proportion to p^(1/temperature)."""
    weights = (np.array(sizes) / max(sizes)) ** (1 / temperature)
    return weights / weights.sum()


def lines_by_language(bitexts: Sequence[Bitext], temperature: float, seed: int) -> dict[Language, list[str]]:
    """A small language's lines repeat."""
    sides: dict[Language, dict[Language, Bitext]] = defaultdict(dict)
    for side in (side for bitext in bitexts for side in (bitext, bitext.reversed())):
        sides[side.direction.source].setdefault(side.direction.target, side)
    sizes, rng = [sum(map(len, own.values())) for own in sides.values()], np.random.default_rng(seed)
    rates = by_temperature(sizes, temperature) * min(sum(sizes), MOST_LINES) / sizes

    def drawn(side: Bitext, rate: float) -> list[str]:
        return side.take(np.resize(rng.permutation(len(side)), max(1, round(rate * len(side))))).sources

    return {
        language: [line for side in own.values() for line in drawn(side, rate)]
        for (language, own), rate in zip(sides.items(), rates, strict=True)
    }
