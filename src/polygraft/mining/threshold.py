"""Choose the lowest margin to keep from the data, with no labels.

Decoys show what chance alone scores: they are the matches that remain when every sentence loses its nearest neighbour,
and with it any translation. From them follow the number of false pairs above each margin, and so the expected F1.
"""

import numpy as np

TAIL = 0.1  # the share of decoys beyond which an exponential tail stands in for counting
FEWEST_IN_TAIL = 50  # decoys; a small text gives up to half of them, or the tail's scale would be noise
TAIL_STRETCH = 1.5  # decoys are runners-up, so their tail is shorter than that of the nearest by chance
MOST_FALSE = 0.2  # no threshold may be expected to let in a larger share of false pairs


def choose_threshold(margins: np.ndarray, decoys: np.ndarray) -> float | None:
    """The one of `margins`, which fall, with the best expected F1. None if chance explains them all."""
    kept, false = np.arange(1, len(margins) + 1), expected_false(margins, decoys)
    true = kept - false
    f1 = np.where(false <= MOST_FALSE * kept, 2 * true / (kept + max(true.max(), 1)), 0)
    return float(margins[f1.argmax()]) if f1.any() else None


def expected_false(margins: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """How many of the pairs at or above each of `margins` are there by chance."""
    # Half of the false pairs lie below the decoys' median, and hardly any true ones (Storey's estimate).
    all_false = min(len(margins), 2 * np.count_nonzero(margins <= np.median(decoys)) + 1)
    return all_false * _chance_of_reaching(margins, decoys)


def _chance_of_reaching(margins: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    tail = np.clip(FEWEST_IN_TAIL / len(decoys), TAIL, 0.5)
    start = np.quantile(decoys, 1 - tail)
    scale = TAIL_STRETCH * max(np.mean(decoys[decoys >= start] - start), 1e-6)
    counted = 1 - np.searchsorted(np.sort(decoys), margins) / len(decoys)
    return np.where(margins > start, tail * np.exp(-(margins - start).clip(min=0) / scale), counted)
