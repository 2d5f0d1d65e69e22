"""The Jinja environment of the page and the card."""

from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from polygraft.core.results import Evidence, Outcome
from polygraft.report import wording


def by_evidence(outcomes: list[Outcome]) -> dict[Evidence, list[Outcome]]:
    return {kind: list(group) for kind, group in groupby(wording.ordered(outcomes), lambda one: one.evidence)}


templates = Environment(
    loader=PackageLoader("polygraft.report"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.globals.update(EVIDENCE=wording.EVIDENCE, GROUPS=wording.GROUPS, COLUMNS=wording.COLUMNS)
templates.filters.update(
    by_evidence=by_evidence,
    cells=wording.cells,
    commas="{:,}".format,
    duration=wording.duration,
    in_words=wording.in_words,
    interval=wording.interval,
    listed=wording.listed,
    percent=wording.percent,
    signed=wording.signed,
    tenths="{:.1f}".format,
)
