"""Progress with time left, shown when the `polygraft` logger is at INFO: a bar on a terminal, lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress

log = logging.getLogger("polygraft")
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work that is done."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _lines(label, total)
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def _lines(label: str, total: int) -> Callable[[int], None]:
    started = shown = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, shown
        done = min(done + amount, total)
        if done and time.monotonic() - shown > SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            left = timedelta(seconds=round((shown - started) * (total - done) / done))
            log.info("%s: %.0f%%, %s left", label, 100 * done / total, left)

    return advance
