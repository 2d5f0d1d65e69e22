"""The geometry of the page's charts. The templates draw them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from polygraft.core.results import Curve, Outcome

MOST_POINTS = 200


@dataclass(frozen=True)
class Axis:
    """A range between round numbers, with a few round ticks."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float]) -> Self:
        low, *_, high = sorted([*values] * 2)
        span = high - low or abs(high) or 1
        power = 10 ** math.floor(math.log10(span / 3))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 3)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls(tuple(step * multiple for multiple in range(first, last + 1)))

    def at(self, value: float) -> float:
        """How far along the axis `value` lies, in percent."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    points: list[tuple[float, float]]  # in percent, from the top left
    last: float


def change_axis(outcomes: Sequence[Outcome], budget: float | None) -> Axis:
    """An axis that holds zero, each change with its interval, and the budget unless it would dwarf them."""
    ends = [end for outcome in outcomes for end in (outcome.change, *(outcome.interval or ()))]
    if budget and budget <= 5 * max(1, *map(abs, ends)):
        ends.append(-budget)
    return Axis.around([0, *ends])


def plots(curves: Iterable[Curve]) -> list[tuple[Curve, Plot]]:
    return [(curve, drawn) for curve in curves if (drawn := plot(curve))]


def plot(curve: Curve) -> Plot | None:
    """The curve's finite points, averaged down to as many as a small chart can show. None if there are none."""
    finite = [(step, value) for step, value in curve.points if math.isfinite(value)]
    if not finite:
        return None
    size = math.ceil(len(finite) / MOST_POINTS)
    runs = [finite[start : start + size] for start in range(0, len(finite), size)]
    means = [(run[-1][0], sum(value for _, value in run) / len(run)) for run in runs]
    x, y = Axis.around([0, *(step for step, _ in means)]), Axis.around(value for _, value in means)
    return Plot(x, y, [(x.at(step), round(100 - y.at(value), 1)) for step, value in means], finite[-1][1])
