"""A whole adaptation that needs nothing from the user."""

from pathlib import Path

from polygraft.api.adapt import adapt
from polygraft.api.demo_data import fetch
from polygraft.core.runs import Run

MODEL = "google/flan-t5-small"
KEPT = "de-en,en-de,fr-en,en-fr"


def demo(*, out: str | Path = "polygraft-demo") -> Run:
    """Teach FLAN-T5-small to translate a ticket shop's messages from German to French.

    To take minutes on a laptop, it makes one pass, and keeps only the directions that its test set can measure.
    """
    Run(Path(out).expanduser()).check_usable()
    training, test = fetch()
    return adapt(MODEL, training, pair="de-fr", test=test, keep=KEPT, options={"epochs": 1}, out=out)
