"""What `evaluate` returns: the layout of its JSON."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, Literal, get_args

from pydantic import BaseModel, computed_field

from polygraft.core.results import Group, Score

Exposure = Literal["regular", "unseen pair", "unseen source", "unseen target", "both unseen"]
Resource = Literal["high", "medium", "low"]


class DirectionResult(BaseModel):
    direction: str
    group: Group | None  # None if nothing says what was taught
    sentences: int
    score: Score
    baseline: Score | None = None  # None also where the baseline lacks a language
    change: float | None = None  # BLEU gained over the baseline
    interval: tuple[float, float] | None = None  # 95%, by paired bootstrap
    exposure: Exposure | None = None  # None if nothing says what the model was trained on
    resource: Resource | None = None  # of a trained direction, among the others
    pivoted: Score | None = None  # by way of another language, if that was asked for


class GroupResult(BaseModel):
    """Means over a group's directions. The change is over those that the baseline has."""

    directions: int
    bleu: float
    chrf: float
    change: float | None


class Evaluation(BaseModel):
    model: str
    baseline: str | None
    beam: int
    pivot: str | None
    delivered: bool  # whether the scores are of what `translate` delivers, or of the bare checkpoint
    directions: list[DirectionResult]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def groups(self) -> dict[Group, GroupResult]:
        return means_by("group", self.directions)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exposures(self) -> dict[Exposure, GroupResult]:
        return means_by("exposure", self.directions)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def resources(self) -> dict[Resource, GroupResult]:
        return means_by("resource", self.directions)


def means_by(field: str, results: Sequence[DirectionResult]) -> dict[Any, GroupResult]:
    labels = get_args({"group": Group, "exposure": Exposure, "resource": Resource}[field])
    members = {label: [result for result in results if getattr(result, field) == label] for label in labels}
    return {label: _means(own) for label, own in members.items() if own}


def _means(results: list[DirectionResult]) -> GroupResult:
    changes = [result.change for result in results if result.change is not None]
    return GroupResult(
        directions=len(results),
        bleu=fmean(result.score.bleu for result in results),
        chrf=fmean(result.score.chrf for result in results),
        change=fmean(changes) if changes else None,
    )
