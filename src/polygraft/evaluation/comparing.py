"""Two models on the same text: the change, how sure it is, and what it looks like.

The interval is the paired bootstrap of Koehn (2004), "Statistical Significance Tests for Machine Translation
Evaluation", as a percentile interval of the difference in BLEU.
"""

from collections.abc import Sequence

import numpy as np

from polygraft.core.languages import Direction
from polygraft.core.results import Evidence, Group, Outcome, Sample
from polygraft.data.bitext import Bitext
from polygraft.evaluation.scores import bleu_counts, bleu_of, score

RESAMPLES = 1000
SEED = 12345
DRAWS_AT_ONCE = 2_000_000  # bounds the memory for a large test set


def compare(
    bitext: Bitext,
    before: Sequence[str],
    after: Sequence[str],
    *,
    group: Group,
    evidence: Evidence,
    text: str,
    glossary: Bitext | None = None,
) -> Outcome:
    """How the translations of `bitext.sources` changed, by its references."""
    old, new = (bleu_counts(side, bitext.targets, bitext.direction.target) for side in (before, after))
    old_score, new_score = score(before, bitext, glossary), score(after, bitext, glossary)
    changed = [row for row in range(len(before)) if before[row] != after[row]]
    return Outcome(
        direction=str(bitext.direction),
        group=group,
        evidence=evidence,
        text=text,
        sentences=len(before),
        change=new_score.bleu - old_score.bleu,
        interval=paired_interval(old, new),
        before=old_score,
        after=new_score,
        samples=[
            Sample(source=bitext.sources[row], reference=bitext.targets[row], before=before[row], after=after[row])
            for row in _telling(changed, bleu_of(new) - bleu_of(old))
        ],
    )


def paired_interval(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the gain in BLEU, from two models' `bleu_counts` on the same sentences."""
    return interval_of(resampled_bleu(after) - resampled_bleu(before))


def interval_of(resampled: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def resampled_bleu(counts: np.ndarray) -> np.ndarray:
    """BLEU on each resample of the sentences. Sets of one size are resampled alike, which pairs them."""
    size, random = len(counts), np.random.default_rng(SEED)
    step = max(1, DRAWS_AT_ONCE // size)
    found = []
    for done in range(0, RESAMPLES, step):
        draws = random.integers(size, size=(min(step, RESAMPLES - done), size))
        times_drawn = np.array([np.bincount(draw, minlength=size) for draw in draws], dtype=np.float64)
        found.append(bleu_of(times_drawn @ counts))
    return np.concatenate(found)


def group_of(direction: Direction, supervised: Sequence[Direction], zero_shot: Sequence[Direction] = ()) -> Group:
    """Whether a direction was taught, should gain untaught, or should stay as it was.

    Unless some are named, the zero-shot directions are the others into a supervised target.
    """
    if any(map(direction.matches, supervised)):
        return "supervised"
    if zero_shot:
        return "zero-shot" if any(map(direction.matches, zero_shot)) else "kept"
    return "zero-shot" if any(direction.target.matches(other.target) for other in supervised) else "kept"


def _telling(rows: list[int], gains: np.ndarray) -> list[int]:
    """The rows with the best, the median and the worst change, so that the samples cannot flatter."""
    ranked = sorted(rows, key=lambda row: -gains[row])
    return list(dict.fromkeys(ranked[place] for place in (0, len(ranked) // 2, -1))) if ranked else []
