"""Which directions a run teaches, hopes to improve, and must keep."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from polygraft.core.kinship import neighbours
from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.models.families import Family

# A language's weight in rehearsal. Forgetting strikes the adapted target, its neighbours and English most.
CENTRAL, NEAR, OTHER = 4.0, 2.0, 1.0
ALL_OTHERS = 8.0  # the most that the other languages weigh together, however many they are
NEIGHBOURS = 3
WATCHED = 10  # languages that are verified, besides those that the user names


@dataclass(frozen=True)
class Scope:
    family: Family  # the base's, before any language is added
    taught: Sequence[Direction]
    named: Sequence[Direction]  # to keep: by the user's wish, or because an earlier run taught them
    keeps_all: bool
    zero_shot: Sequence[Direction]  # empty: every direction into a taught target
    weights: dict[Language, float]  # of the languages that the base knows, the watched ones first
    watched: list[Language]
    english: Language

    @classmethod
    def plan(
        cls,
        family: Family,
        taught: Sequence[Direction],
        *,
        keep: Sequence[Direction] = (),
        zero_shot: Sequence[Direction] = (),
        inherited: Sequence[Direction] = (),
        new: Sequence[Language] = (),
        seed: int = 0,
    ) -> Self:
        used = _distinct([*_sides(taught), *_sides([*keep, *zero_shot, *inherited]), ENGLISH])
        english = next(language for language in used if language.matches(ENGLISH))
        others = [] if keep else _distinct([*used, *family.targets, *family.sources])[len(used) :]
        near = [kin for direction in taught for kin in neighbours(direction.target, others)[:NEIGHBOURS]]
        others = [language for language in others if language not in near]
        random.Random(seed).shuffle(others)
        weights = dict.fromkeys([*used, *near], NEAR)
        weights |= dict.fromkeys([english, *(direction.target for direction in taught)], CENTRAL)
        weights |= {language: min(OTHER, ALL_OTHERS / len(others)) for language in others}
        weights = {language: weight for language, weight in weights.items() if not any(map(language.matches, new))}

        def own(directions: Iterable[Direction]) -> list[Direction]:
            return [Direction(*(_own(side, used) for side in direction)) for direction in directions]

        watched = list(weights)[: max(WATCHED, len(used))]
        return cls(family, taught, own([*keep, *inherited]), not keep, own(zero_shot), weights, watched, english)

    def without(self, languages: Iterable[Language]) -> Self:
        """The scope less some languages that the base turns out not to know."""
        gone = set(languages).difference(_sides(self.named))
        weights = {language: weight for language, weight in self.weights.items() if language not in gone}
        return replace(self, weights=weights, watched=[each for each in self.watched if each not in gone])

    def knows(self, direction: Direction) -> bool:
        """Whether the base can translate it."""
        known = all(side in self.weights for side in direction)
        return known and direction.source != direction.target and self.family.supports(direction)

    def changes(self, direction: Direction) -> bool:
        """Whether it is meant to change on text like the bitext's."""
        if direction in self.taught or self.zero_shot:
            return direction in self.taught or direction in self.zero_shot
        return any(direction.target == taught.target for taught in self.taught)

    def keeps(self, direction: Direction) -> bool:
        wanted = self.keeps_all or direction in self.named or direction in self.taught or direction in self.zero_shot
        return wanted and self.knows(direction)

    def weight(self, direction: Direction) -> float:
        if direction in self.named:
            return CENTRAL**2
        return self.weights[direction.source] * self.weights[direction.target]

    @property
    def verified(self) -> list[Direction]:
        """The kept directions that the audit measures: English-centric ones, and those that touch the lesson."""
        out_of_english = [Direction(self.english, language) for language in self.watched]
        centric = [each for direction in out_of_english for each in (direction, direction.reversed())]
        lesson = [*self.taught, *(direction.reversed() for direction in self.taught), *self.zero_shot]
        return [direction for direction in dict.fromkeys([*self.named, *centric, *lesson]) if self.keeps(direction)]

    @property
    def verified_transfer(self) -> list[Direction]:
        """The untaught directions into a taught target that the audit measures."""
        sources = sorted(self.watched, key=lambda language: language != self.english)
        found = [Direction(source, taught.target) for source in sources for taught in self.taught]
        found = [each for each in found if each.source != each.target and each not in self.taught]
        named = [direction for direction in self.named if self.changes(direction) and direction not in self.taught]
        return list(dict.fromkeys([*named, *(self.zero_shot or found[: 3 * len(self.taught)])]))


def _sides(directions: Iterable[Direction]) -> list[Language]:
    return [side for direction in directions for side in direction]


def _own(language: Language, used: list[Language]) -> Language:
    return language if language in used else next(filter(language.matches, used))


def _distinct(languages: Iterable[Language]) -> list[Language]:
    """Without those that are another spelling of an earlier one, as `de` is of `de-DE`."""
    found: list[Language] = []
    for language in languages:
        if not any(map(language.matches, found)):
            found.append(language)
    return found
