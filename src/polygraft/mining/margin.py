"""Score candidates by margin, and match them one to one.

Artetxe and Schwenk (2019), "Margin-based Parallel Corpus Mining with Multilingual Sentence Embeddings", with their
"max" retrieval. It departs from LASER's defaults twice: the margin is the difference, as a ratio has no meaning where
centred similarities are near zero, and a candidate of unlikely length loses some similarity first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polygraft.mining.search import Neighbours

K = 4  # the neighbours that a similarity is compared with
SPARE_CHARACTERS = 10  # added to each length, since the ratio of two short ones says little


class Matches(NamedTuple):
    """Pairs of rows, best first."""

    sources: np.ndarray
    targets: np.ndarray
    margins: np.ndarray


def weigh_lengths(
    forward: Neighbours, backward: Neighbours, sources: Sequence[str], targets: Sequence[str]
) -> tuple[Neighbours, Neighbours]:
    """Lower each similarity by how far the log ratio of the lengths is from the usual one, and rank again."""
    source_lengths, target_lengths = _log_lengths(sources), _log_lengths(targets)
    target_lengths += np.median(source_lengths - target_lengths[forward.rows[:, 0]])
    # The spread of chance similarities is the unit, so that the weight carries between encoders.
    weight = np.median(forward.similarities[:, 1] - forward.similarities[:, -1])

    def weighed(near: Neighbours, own: np.ndarray, others: np.ndarray) -> Neighbours:
        return Neighbours.ranked(near.rows, near.similarities - weight * np.abs(own[:, None] - others[near.rows]))

    return weighed(forward, source_lengths, target_lengths), weighed(backward, target_lengths, source_lengths)


def match(forward: Neighbours, backward: Neighbours) -> Matches:
    """Pool every sentence's best candidate, and accept them by falling margin, using each sentence once."""
    forward, backward = forward.ranks(0, K), backward.ranks(0, K)
    (best_targets, forward_margins), (best_sources, backward_margins) = (
        _best(forward, backward),
        _best(backward, forward),
    )
    sources = np.concatenate([np.arange(len(best_targets)), best_sources])
    targets = np.concatenate([best_targets, np.arange(len(best_sources))])
    margins = np.concatenate([forward_margins, backward_margins])
    order = np.argsort(-margins, kind="stable")
    accepted = order[_first_uses(sources[order], targets[order])]
    return Matches(sources[accepted], targets[accepted], margins[accepted])


def _best(own: Neighbours, other: Neighbours) -> tuple[np.ndarray, np.ndarray]:
    """margin(x, y) = cos(x, y) - (mean cosine of x's neighbours + mean cosine of y's neighbours) / 2"""
    usual = (own.similarities.mean(1, keepdims=True) + other.similarities.mean(1)[own.rows]) / 2
    margins = own.similarities - usual
    return own.rows[np.arange(len(margins)), margins.argmax(1)], margins.max(1)


def _first_uses(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    used_sources, used_targets = bytearray(len(sources)), bytearray(len(targets))
    accepted = np.zeros(len(sources), bool)
    for place, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if not (used_sources[source] or used_targets[target]):
            accepted[place] = used_sources[source] = used_targets[target] = True
    return accepted


def _log_lengths(sentences: Sequence[str]) -> np.ndarray:
    return np.log(np.fromiter(map(len, sentences), np.float32, len(sentences)) + SPARE_CHARACTERS)
