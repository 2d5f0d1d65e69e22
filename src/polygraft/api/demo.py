"""A whole adaptation that needs nothing from the user."""

from pathlib import Path

from polygraft.api.adapt import adapt
from polygraft.api.demo_data import fetch
from polygraft.core.runs import Run

MODEL = "google/flan-t5-small"


def demo(*, out: str | Path = "polygraft-demo") -> Run:
    """Teach FLAN-T5-small to translate a ticket shop's messages from German to French, with default settings."""
    Run(Path(out).expanduser()).check_usable()
    training, test = fetch()
    return adapt(MODEL, training, pair="de-fr", test=test, out=out)
