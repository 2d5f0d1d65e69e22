"""Examples that hold a student to the base, and examples that carry the lesson to other source languages."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, permutations
from typing import TypeVar

import numpy as np

from polygraft.core.languages import Direction, Language
from polygraft.models.families import Family
from polygraft.retention.passages import ASSUMED, Passage, Row, fill
from polygraft.retention.scope import Scope
from polygraft.retention.writer import Writer
from polygraft.training.examples import Examples

T = TypeVar("T")
LANGUAGES_A_ROW = 2
DIRECTIONS_A_ROW = 3
LEAST_STRENGTH = 5.0  # so that text which the base is poor at still gets some rehearsal


@dataclass(frozen=True)
class Teacher:
    """The base's best way into a language."""

    bleu: float
    pivots: bool  # whether it goes by way of English


@dataclass
class Rehearsal:
    """Each example has a `guide` column: what the teacher reads, which is the source or else its English."""

    family: Family  # the student's
    writer: Writer
    scope: Scope
    passages: Sequence[Passage]
    teachers: dict[Language, Teacher]  # of each taught target

    def pivots(self, target: Language) -> bool:
        return target in self.teachers and self.teachers[target].pivots

    def kept(self, size: int, seed: int) -> Examples:
        """About `size` examples of the kept directions, most of them on the text where there is most to lose."""
        rng = np.random.default_rng(seed)
        strengths = [LEAST_STRENGTH + np.mean([*each.strength.values()] or [ASSUMED]) for each in self.passages]
        lines = []
        for passage, share in zip(self.passages, np.array(strengths) / sum(strengths), strict=True):
            rows = list(islice(cycle(passage.rows), max(1, round(size * share / DIRECTIONS_A_ROW))))
            wanted = [(row, self._draw_languages(LANGUAGES_A_ROW, passage.given, rng)) for row in rows]
            fill(self.writer, self.scope, passage, wanted)
            for row, drawn in wanted:
                present = [
                    each for each in dict.fromkeys([self.scope.english, *passage.given, *drawn]) if row.get(each)
                ]
                lines += [(row, direction) for direction in self._draw_directions(passage, present, rng)]
        return self.encode(lines)

    def transfer(self, size: int, seed: int) -> Examples:
        """About `size` real target sentences, with sources that the base wrote in other languages."""
        rng = np.random.default_rng(seed)
        lessons = [passage for passage in self.passages if passage.is_lesson]
        lines = []
        for passage in lessons:
            target = passage.given[0]
            sources = [each for each in self.scope.weights if each not in passage.given]
            sources = [each for each in sources if self.scope.changes(Direction(each, target))]
            rows = passage.rows[: size // len(lessons)] if sources else []
            rows = list(islice(cycle(rows), min(size // len(lessons), len(rows) * len(sources))))
            drawn = [
                _draw(sources, [self.scope.weights[each] for each in sources], len(sources), rng)
                for _ in passage.rows[: len(rows)]
            ]
            wanted = [(row, [drawn[n % len(drawn)][n // len(drawn)]]) for n, row in enumerate(rows)]
            fill(self.writer, self.scope, passage, wanted)
            lines += [(row, Direction(source, target)) for row, (source,) in wanted if row.get(source)]
        return self.encode(lines)

    def lesson(self, passage: Passage, size: int) -> Examples:
        """Pairs of the bitext itself, with the English of each as its guide."""
        fill(self.writer, self.scope, passage, [(row, []) for row in passage.rows[:size]])
        return self.encode((row, Direction(*passage.given).reversed()) for row in passage.rows[:size])

    def encode(self, lines: Iterable[tuple[Row, Direction]]) -> Examples:
        by_direction = defaultdict(list)
        for row, direction in lines:
            by_direction[direction].append(row)
        return Examples.join(self._encode(rows, direction) for direction, rows in by_direction.items())

    def _encode(self, rows: list[Row], direction: Direction) -> Examples:
        source, target = direction
        sources = guides = self.family.encode_sources([row[source] for row in rows], direction)
        if self.pivots(target):
            english = [row.get(self.scope.english, "") for row in rows]
            by_english = self.family.encode_sources(english, Direction(self.scope.english, target))
            guides = [ids if text else own for text, ids, own in zip(english, by_english, sources, strict=True)]
        targets = self.family.encode_targets([row[target] for row in rows], direction)
        return Examples.of(source=sources, target=targets, guide=guides).fitting(self.family)

    def _draw_languages(self, count: int, given: list[Language], rng: np.random.Generator) -> list[Language]:
        free = {each: weight for each, weight in self.scope.weights.items() if each not in (self.scope.english, *given)}
        return _draw(list(free), list(free.values()), count, rng)

    def _draw_directions(self, passage: Passage, present: list[Language], rng: np.random.Generator) -> list[Direction]:
        kept = [
            direction for direction in map(Direction._make, permutations(present, 2)) if self.scope.keeps(direction)
        ]
        kept = [direction for direction in kept if not (passage.is_lesson and self.scope.changes(direction))]
        return _draw(kept, [self.scope.weight(direction) for direction in kept], DIRECTIONS_A_ROW, rng)


def _draw(options: list[T], weights: list[float], count: int, rng: np.random.Generator) -> list[T]:
    """Up to `count` options without replacement, by their weights."""
    return [options[index] for index in np.argsort(rng.exponential(size=len(options)) / weights)[:count]]
