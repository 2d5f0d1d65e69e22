"""Examples that hold a student to the base, and examples that carry the lesson to other source languages."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle, islice, permutations
from typing import TypeVar

import numpy as np

from polygraft.core.languages import Direction, Language
from polygraft.models.families import Family
from polygraft.retention.passages import Passage, Row, fill
from polygraft.retention.scope import NEAR, Scope
from polygraft.retention.survey import Teacher
from polygraft.retention.writer import Writer
from polygraft.training.examples import Examples

Option = TypeVar("Option")
Line = tuple[Row, Direction]
LANGUAGES_A_ROW = 2
DIRECTIONS_A_ROW = 3
TAUGHT_SOURCE = 0.3  # its weight in imitating the pivot, beside another language's: it has the bitext too


@dataclass
class Rehearsal:
    """Each example has a `guide` column: what the teacher reads, which is the source or else its English."""

    family: Family  # the student's
    writer: Writer
    scope: Scope
    passages: Sequence[Passage]  # those of the lessons first
    teachers: dict[Language, Teacher]  # of each taught target

    def pivots(self, direction: Direction) -> bool:
        """Whether the base is better at it by way of English. What holds for the lesson is taken to hold for all."""
        teachers = [self.teachers[direction.target]] if direction.target in self.teachers else self.teachers.values()
        is_direct = self.scope.english in direction or direction in self.scope.named
        onward = Direction(self.scope.english, direction.target)
        return not is_direct and any(teacher.pivots for teacher in teachers) and self.scope.knows(onward)

    def kept(self, size: int, seed: int) -> Examples:
        """Kept directions, as long as `size` pairs of the bitext, and most on the text with the most to lose."""
        rng, lines = np.random.default_rng(seed), []
        stakes = np.array([passage.stake for passage in self.passages])
        for passage, share in zip(self.passages, stakes / stakes.sum(), strict=True):
            count = math.ceil(size * share / DIRECTIONS_A_ROW * self.passages[0].length / passage.length)
            lines += self._kept(passage, count, rng, seed)
        return self.encode(lines)

    def transfer(self, size: int, seed: int) -> Examples:
        """About `size` examples into the taught targets, from sources that the base wrote in other languages."""
        rng, lessons = np.random.default_rng(seed), [passage for passage in self.passages if passage.is_lesson]
        return self.encode(line for each in lessons for line in self._transfer(each, size // len(lessons), rng, seed))

    def lesson(self, passage: Passage) -> Examples:
        """Pairs of the bitext itself, with the English of each as its guide."""
        fill(self.writer, self.scope, passage.given, [(row, []) for row in passage.rows])
        return self.encode((row, Direction(*passage.given).reversed()) for row in passage.rows)

    def encode(self, lines: Iterable[Line]) -> Examples:
        by_direction = defaultdict(list)
        for row, direction in lines:
            by_direction[direction].append(row)
        return Examples.join(self._encode(rows, direction) for direction, rows in by_direction.items())

    def _kept(self, passage: Passage, count: int, rng: np.random.Generator, seed: int) -> list[Line]:
        scope, english = self.scope, self.scope.english
        rows = [_only(row, passage.given) for row in islice(cycle(passage.rows), count)]
        fill(self.writer, scope, passage.given, [(row, []) for row in rows], sampled=seed)
        # People's sentences show the student real input; the base's own show it the paths that decoding takes.
        rows = [_only(row, [english]) if row.get(english) and rng.random() < 0.5 else row for row in rows]
        wanted = []
        for row in rows:
            free = {language: weight for language, weight in scope.weights.items() if language not in row}
            wanted.append((row, _draw(free, LANGUAGES_A_ROW, rng)))
        fill(self.writer, scope, passage.given, wanted, sampled=seed)
        holds = cache(partial(self.holds, passage))
        lines = []
        for row in rows:
            present = map(Direction._make, permutations(filter(row.get, row), 2))
            held = {direction: scope.weight(direction) for direction in present if holds(direction)}
            lines += [(row, direction) for direction in _draw(held, DIRECTIONS_A_ROW, rng)]
        return lines

    def holds(self, passage: Passage, direction: Direction) -> bool:
        """Whether to rehearse a direction on a passage."""
        if not self.scope.keeps(direction):
            return False
        if self.pivots(direction):  # a weak direction is worth holding only where the lesson would narrow it
            return direction.target in self.teachers and not (passage.is_lesson or self._imitates(direction.target))
        if passage.is_lesson and self.scope.changes(direction):  # unless it is the pivot's own second leg
            return direction not in self.scope.taught and self._imitates(direction.target)
        return True

    def _imitates(self, target: Language) -> bool:
        return target in self.teachers and self.teachers[target].is_strong_pivot

    def _transfer(self, passage: Passage, count: int, rng: np.random.Generator, seed: int) -> list[Line]:
        """Back-translation keeps the real target. But a strong pivot's translation of the new source is truer to it."""
        scope, (target, taught_source) = self.scope, passage.given
        imitates = self._imitates(target)
        sources = {each: min(weight, NEAR) for each, weight in scope.weights.items() if each != target}
        sources = {each: weight for each, weight in sources.items() if scope.changes(Direction(each, target))}
        if taught_source in sources:
            sources[taught_source] *= TAUGHT_SOURCE * imitates
        if imitates:
            sources[scope.english] = 0
        if not (sources := {each: weight for each, weight in sources.items() if weight}):
            return []
        if not imitates:
            fill(self.writer, scope, passage.given, [(row, []) for row in passage.rows[:count]])
        start = [target] if imitates else [target, scope.english]
        wanted = [(_only(row, start), _draw(sources, 1, rng)) for row in islice(cycle(passage.rows), count)]
        fill(self.writer, scope, passage.given, wanted, sampled=seed)
        if imitates:
            wanted = [(_only(row, drawn), drawn) for row, drawn in wanted]
            fill(self.writer, scope, list(sources), [(row, [target]) for row, _ in wanted])
        return [(row, Direction(source, target)) for row, (source,) in wanted if row.get(source) and row.get(target)]

    def _encode(self, rows: list[Row], direction: Direction) -> Examples:
        source, target = direction
        sources = guides = self.family.encode_sources([row[source] for row in rows], direction)
        if self.pivots(direction):
            english = [row.get(self.scope.english, "") for row in rows]
            by_english = self.family.encode_sources(english, Direction(self.scope.english, target))
            guides = [ids if text else own for text, ids, own in zip(english, by_english, sources, strict=True)]
        targets = self.family.encode_targets([row[target] for row in rows], direction)
        return Examples.of(source=sources, target=targets, guide=guides).fitting(self.family)


def _only(row: Row, languages: list[Language]) -> Row:
    return {language: row[language] for language in languages if language in row}


def _draw(weights: dict[Option, float], count: int, rng: np.random.Generator) -> list[Option]:
    """Up to `count` options without replacement, by their weights."""
    options = list(weights)
    return [options[index] for index in np.argsort(rng.exponential(size=len(options)) / [*weights.values()])[:count]]
