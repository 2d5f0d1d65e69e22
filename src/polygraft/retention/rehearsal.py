"""Examples that hold a student to the base, and examples that carry the lesson to other source languages."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, permutations
from typing import TypeVar

import numpy as np

from polygraft.core.languages import Direction, Language
from polygraft.models.families import Family
from polygraft.retention.passages import Passage, Row, fill
from polygraft.retention.scope import NEAR, Scope
from polygraft.retention.writer import Writer
from polygraft.training.examples import Examples

T = TypeVar("T")
OWN, ENG = 0.001, 0.25
STRONG = 20.0  # BLEU of the pivot
LANGUAGES_A_ROW = 2
DIRECTIONS_A_ROW = 3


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

    def pivots(self, direction: Direction) -> bool:
        """Whether the base is better at it by way of English. What holds for the lesson is taken to hold for all."""
        teachers = [self.teachers[direction.target]] if direction.target in self.teachers else self.teachers.values()
        is_direct = self.scope.english in direction or direction in self.scope.named
        onward = Direction(self.scope.english, direction.target)
        return not is_direct and any(teacher.pivots for teacher in teachers) and self.scope.knows(onward)

    def kept(self, size: int, seed: int) -> Examples:
        """About `size` examples of the kept directions, most of them on the text where there is most to lose."""
        rng = np.random.default_rng(seed)
        stakes = np.array([passage.stake for passage in self.passages])
        lines = []
        for passage, share in zip(self.passages, stakes / stakes.sum(), strict=True):
            count = math.ceil(size * share / DIRECTIONS_A_ROW * self.passages[0].length / passage.length)
            rows = [_only(row, passage.given) for row in islice(cycle(passage.rows), count)]
            wanted = [(row, self._draw_languages(LANGUAGES_A_ROW, passage.given, rng)) for row in rows]
            fill(self.writer, self.scope, passage, wanted, sampled=seed)
            for row, drawn in wanted:
                present = [
                    each for each in dict.fromkeys([self.scope.english, *passage.given, *drawn]) if row.get(each)
                ]
                lines += [(row, direction) for direction in self._draw_directions(passage, present, rng)]
        return self.encode(lines)

    def transfer(self, size: int, seed: int) -> Examples:
        """About `size` real target sentences, with sources that the base wrote in other languages."""
        rng, scope = np.random.default_rng(seed), self.scope
        lessons = [passage for passage in self.passages if passage.is_lesson]
        lines = []
        for passage in lessons:
            target = passage.given[0]
            sources = [each for each in scope.weights if each != target and scope.changes(Direction(each, target))]
            weights = [
                min(scope.weights[each], NEAR) * (OWN if each in passage.given else ENG if each == scope.english else 1)
                for each in sources
            ]
            rows = list(islice(cycle(passage.rows), size // len(lessons) if sources else 0))
            fill(self.writer, scope, passage, [(row, []) for row in rows[: len(passage.rows)]])
            copies = [_only(row, [target, scope.english]) for row in rows]
            wanted = [(row, _draw(sources, weights, 1, rng)) for row in copies]
            fill(self.writer, scope, passage, wanted, sampled=seed)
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
        if self.pivots(direction):
            english = [row.get(self.scope.english, "") for row in rows]
            by_english = self.family.encode_sources(english, Direction(self.scope.english, target))
            guides = [ids if text else own for text, ids, own in zip(english, by_english, sources, strict=True)]
        targets = self.family.encode_targets([row[target] for row in rows], direction)
        return Examples.of(source=sources, target=targets, guide=guides).fitting(self.family)

    def _holds(self, passage: Passage, direction: Direction) -> bool:
        if not self.scope.keeps(direction) or self.pivots(direction):
            return False  # to hold a model to a weak direct translation only fights the lesson
        if passage.is_lesson and self.scope.changes(direction):  # unless the base has more to lose than to gain
            teacher = self.teachers.get(direction.target)
            return direction not in self.scope.taught and bool(teacher and teacher.pivots and teacher.bleu >= STRONG)
        return True

    def _draw_languages(self, count: int, given: list[Language], rng: np.random.Generator) -> list[Language]:
        free = {each: weight for each, weight in self.scope.weights.items() if each not in (self.scope.english, *given)}
        return _draw(list(free), list(free.values()), count, rng)

    def _draw_directions(self, passage: Passage, present: list[Language], rng: np.random.Generator) -> list[Direction]:
        held = [each for each in map(Direction._make, permutations(present, 2)) if self._holds(passage, each)]
        return _draw(held, [self.scope.weight(direction) for direction in held], DIRECTIONS_A_ROW, rng)


def _only(row: Row, languages: list[Language]) -> Row:
    return {language: row[language] for language in languages if language in row}


def _draw(options: list[T], weights: list[float], count: int, rng: np.random.Generator) -> list[T]:
    """Up to `count` options without replacement, by their weights."""
    return [options[index] for index in np.argsort(rng.exponential(size=len(options)) / weights)[:count]]
