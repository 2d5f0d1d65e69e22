"""The words and number formats that the page, the card and the summary share."""

from collections.abc import Iterable
from typing import NamedTuple, get_args

from polygraft.core.languages import Direction
from polygraft.core.results import Evidence, Group, Outcome


class Kind(NamedTuple):
    title: str
    meaning: str


GROUPS: dict[Group, str] = {"supervised": "new, supervised", "zero-shot": "new, zero-shot", "kept": "old"}
EVIDENCE: dict[Evidence, Kind] = {
    "human": Kind("Human references", "People wrote the sources and the references."),
    "back-translated": Kind(
        "Back-translated sources",
        "People wrote the references, and the base model wrote the sources. "
        "Read the change, not the scores: real input is harder or easier than this.",
    ),
    "agreement": Kind(
        "Estimates from agreement with the base",
        "There are no references here. The change is estimated from how far the model has moved from the base, "
        "which cannot tell a better translation from a worse one.",
    ),
}


def ordered(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """By strength of evidence, then by group, with the worst change first."""
    evidence, groups = get_args(Evidence), get_args(Group)
    return sorted(outcomes, key=lambda one: (evidence.index(one.evidence), groups.index(one.group), one.change))


def signed(change: float) -> str:
    return f"{change:+z.1f}"


def interval(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(signed, ends or ()))


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def in_words(direction: str) -> str:
    return " to ".join(language.name for language in Direction.parse(direction))


def listed(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    rest = f" and {len(distinct) - most} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + rest


COLUMNS = ("direction", "group", "text", "sentences", "before", "after", "change", "95% interval")


def cells(outcome: Outcome) -> tuple[str, ...]:
    """One row of BLEU under `COLUMNS`. An estimate has no scores, and a tilde before its change."""
    before, after = (f"{score.bleu:.1f}" if score else "" for score in (outcome.before, outcome.after))
    change = "~" * (outcome.evidence == "agreement") + signed(outcome.change)
    what = (outcome.direction, GROUPS[outcome.group], outcome.text, f"{outcome.sentences:,}")
    return (*what, before, after, change, interval(outcome.interval))
