"""The geometry of a comparison's figures. The template draws them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from polygraft.core.comparison import Column, Comparison, System
from polygraft.core.languages import Direction
from polygraft.report.charts import Axis

FULL_COLOUR = 10.0  # BLEU gained or lost


class Quantity(NamedTuple):
    title: str
    of: Callable[[System], float | None]
    is_logarithm: bool = False


class Dot(NamedTuple):
    number: int  # of the system's row in the table
    label: str
    x: float  # in percent, from the top left
    y: float


@dataclass(frozen=True)
class Scatter:
    title: str
    x: Quantity
    y: Quantity
    x_axis: Axis
    y_axis: Axis
    dots: list[Dot]
    lines: list[list[Dot]]  # one for each sweep


class Cell(NamedTuple):
    direction: str
    change: float
    depth: int  # of its colour, in percent


def scatters(comparison: Comparison) -> Iterator[Scatter]:
    old, taught, carried = _bleu("kept", "old"), _bleu("supervised", "supervised"), _bleu("zero-shot", "zero-shot")
    size = Quantity("weights trained", lambda each: math.log10(n) if (n := each.parameters_trained) else None, True)
    cost = Quantity("seconds of training", lambda each: each.seconds), Quantity("peak GiB", lambda each: each.peak_gib)
    figures = [
        ("Learning against forgetting", taught, old),
        ("Transfer against forgetting", carried, old),
        ("Learning against weights trained", size, taught),
        ("Transfer against weights trained", size, carried),
        ("Time and memory", *cost),
    ]
    return filter(None, (_scatter(comparison.systems, *figure) for figure in figures))


def heat_map(comparison: Comparison, system: System) -> list[list[Cell | None]]:
    """The change in each direction: a row for each source, a column for each target."""
    before, cells = comparison.systems[0].bleu, {}
    for direction, bleu in system.bleu.items():
        change = bleu - before[direction]
        depth = round(100 * math.sqrt(min(1, abs(change) / FULL_COLOUR)))
        cells[tuple(map(str, Direction.parse(direction)))] = Cell(direction, change, depth)
    return [[cells.get((source, target)) for target in comparison.languages] for source in comparison.languages]


def _bleu(column: Column, title: str) -> Quantity:
    return Quantity(f"{title} BLEU", lambda system: system.means[column].bleu if column in system.means else None)


def _scatter(systems: list[System], title: str, x: Quantity, y: Quantity) -> Scatter | None:
    values = {row: (x.of(system), y.of(system)) for row, system in enumerate(systems)}
    points = {row: (across, up) for row, (across, up) in values.items() if across is not None and up is not None}
    if not points:
        return None
    x_axis, y_axis = (Axis.around(side) for side in zip(*points.values(), strict=True))
    if x.is_logarithm:
        x_axis = Axis(tuple(range(math.floor(x_axis.ticks[0]), math.ceil(x_axis.ticks[-1]) + 1)))
    dots, sweeps = [], defaultdict(list)
    for row, (across, up) in points.items():
        dots.append(Dot(row + 1, systems[row].label, x_axis.at(across), round(100 - y_axis.at(up), 1)))
        sweeps[systems[row].sweep].append(dots[-1])
    return Scatter(title, x, y, x_axis, y_axis, dots, [line for name, line in sweeps.items() if name])
