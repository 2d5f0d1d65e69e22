"""What `evaluate` returns: the layout of its JSON."""

from statistics import fmean
from typing import get_args

from pydantic import BaseModel, computed_field

from polygraft.core.results import Group, Score


class DirectionResult(BaseModel):
    direction: str
    group: Group | None  # None if nothing says what was taught
    sentences: int
    score: Score
    baseline: Score | None = None  # None also where the baseline lacks a language
    change: float | None = None  # BLEU gained over the baseline
    interval: tuple[float, float] | None = None  # 95%, by paired bootstrap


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
        members = {group: [result for result in self.directions if result.group == group] for group in get_args(Group)}
        return {group: _means(results) for group, results in members.items() if results}


def _means(results: list[DirectionResult]) -> GroupResult:
    changes = [result.change for result in results if result.change is not None]
    return GroupResult(
        directions=len(results),
        bleu=fmean(result.score.bleu for result in results),
        chrf=fmean(result.score.chrf for result in results),
        change=fmean(changes) if changes else None,
    )
