"""VOLT (Xu et al., ACL 2021): choose a vocabulary's size by optimal transport.

For each size, characters are transported to the candidate tokens, at a cost of ln(length). The tokens that receive any
have the entropy H = -sum P log P / (mean length). A step's marginal utility is the fall in H for each added token.

The paper takes the step of most utility, but H is convex, so that is the first. Here the vocabulary grows while
its steps are worth more than the average one. As the authors advise for SentencePiece, only the size is kept.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from polygraft.core.errors import require
from polygraft.core.progress import log
from polygraft.models.subwords import SPACE

CANDIDATES, STEP = 30_000, 1000
LEAST_SIZES = 8  # a small text gets smaller steps
RECEIVED = 0.001  # of what it asks for, or a token is dropped


def check() -> None:
    require("ot", "volt", "Choosing the vocabulary's size by VOLT")


def best_size(pieces: Sequence[str], lines: Sequence[str]) -> int:
    """`pieces` are those of a large BPE model, in the order of their merges."""
    characters, merges = [piece for piece in pieces if len(piece) == 1], [piece for piece in pieces if len(piece) > 1]
    counts, step = occurrences(pieces, lines), max(1, min(STEP, len(merges) // LEAST_SIZES))
    entropies = {
        len(characters) + size: entropy(transported({token: counts[token] for token in characters + merges[:size]}))
        for size in range(step, len(merges) + 1, step)
    }
    log.debug("Entropy by size: %s", {size: round(value, 4) for size, value in entropies.items()})
    return (knee(entropies) if len(entropies) > 1 else len(pieces)) + len(("<unk>", "<s>", "</s>"))


def knee(entropies: dict[int, float]) -> int:
    """The size whose entropy lies furthest below the straight line from the first to the last."""
    (first, highest), *_, (last, lowest) = entropies.items()
    mean_utility = (highest - lowest) / (last - first)
    return min(entropies, key=lambda size: entropies[size] + mean_utility * size)


def occurrences(pieces: Sequence[str], lines: Sequence[str]) -> Counter[str]:
    wanted, longest, counts = set(pieces), max(map(len, pieces)), Counter[str]()
    for word, count in Counter(SPACE + word for line in lines for word in line.split()).items():
        for start in range(len(word)):
            for span in (word[start:end] for end in range(start + 1, min(len(word), start + longest) + 1)):
                if span in wanted:
                    counts[span] += count
    return counts


def transported(counts: dict[str, int]) -> dict[str, float]:
    """How often each token is used, once every character of the text has been given to a token that contains it."""
    import ot

    tokens = [token for token, count in counts.items() if count]
    rows = {character: row for row, character in enumerate(token for token in tokens if len(token) == 1)}
    lengths = np.array([len(token) for token in tokens])
    supply, demand = np.array([counts[each] for each in rows]), np.array([counts[each] for each in tokens]) * lengths
    cost = np.full((len(rows), len(tokens)), np.inf)
    for column, token in enumerate(tokens):
        cost[[rows[character] for character in token], column] = math.log(len(token))
    supply, demand = supply / supply.sum(), demand / demand.sum()
    plan = ot.unbalanced.sinkhorn_unbalanced(supply, demand, cost, reg=1.0, reg_m=(np.inf, 10.0), numItermax=500)
    received = plan.sum(0)
    return {
        tokens[column]: received[column] / lengths[column] for column in np.flatnonzero(received > RECEIVED * demand)
    }


def entropy(uses: dict[str, float]) -> float:
    shares = np.array(list(uses.values())) / sum(uses.values())
    return float(-(shares * np.log(shares)).sum() / np.mean([len(token) for token in uses]))
