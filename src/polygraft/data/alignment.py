"""Notice where two files have slipped out of step: long lines then face long lines only at some other offset."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

WINDOW = 40  # lines
MAX_SHIFT = 25
CLEAR_GAIN = 0.7  # an offset must cut the mismatch of lengths to this share, in two windows running
WORST = 0.7  # the most that one line can add to the mismatch, as a log ratio

Logs = NDArray[np.float32]


def slips(source_lengths: NDArray[np.integer], target_lengths: NDArray[np.integer]) -> Iterator[tuple[int, int]]:
    """The row at which each slip begins, and by how many rows the targets then come late."""
    if len(source_lengths) < 2 * WINDOW:
        return
    sources, targets = (np.log(lengths + 5, dtype=np.float32) for lengths in (source_lengths, target_lengths))
    targets -= targets.mean() - sources.mean()
    targets = np.pad(targets, MAX_SHIFT, mode="edge")
    shifts = _best_shifts(sources, targets)
    last_window, last_shift = -WINDOW, 0
    for window in np.flatnonzero((shifts[:-1] == shifts[1:]) & (shifts[:-1] != 0)).tolist():
        if shifts[window] != last_shift or window - last_window > 10:
            yield _onset(sources, targets, window, int(shifts[window])), int(shifts[window])
        last_window, last_shift = window, shifts[window]


def _mismatch(sources: Logs, targets: Logs, rows: NDArray[np.integer], shift: int) -> Logs:
    return np.minimum(np.abs(sources[rows] - targets[rows + (MAX_SHIFT + shift)]), WORST)


def _best_shifts(sources: Logs, targets: Logs) -> NDArray[np.int8]:
    """For each window, the offset that fits clearly better than none, or 0."""
    windows = np.arange(len(sources) // WINDOW * WINDOW, dtype=np.int32).reshape(-1, WINDOW)
    in_place, next_door = (_mismatch(sources, targets, windows, shift).mean(axis=1) for shift in (0, 1))
    unsure = np.flatnonzero(in_place > CLEAR_GAIN * next_door)
    best, to_beat, windows = np.zeros(len(in_place), np.int8), CLEAR_GAIN * in_place[unsure], windows[unsure]
    for shift in sorted(range(-MAX_SHIFT, MAX_SHIFT + 1), key=abs)[1:]:
        mismatch = _mismatch(sources, targets, windows, shift).mean(axis=1)
        best[unsure[mismatch < to_beat]] = shift
        to_beat = np.minimum(to_beat, mismatch)
    return best


def _onset(sources: Logs, targets: Logs, window: int, shift: int) -> int:
    """The row near a window from which on the offset fits better than none."""
    rows = np.arange(max(0, window - 5) * WINDOW, (window + 1) * WINDOW)
    gains = _mismatch(sources, targets, rows, 0) - _mismatch(sources, targets, rows, shift)
    return int(rows[np.argmax(np.cumsum(gains[::-1])[::-1] - np.arange(len(rows), 0, -1) * 0.03)])
