"""Which directions of an n-way set to score. FLORES in 50 languages has 2,450, and few of them say anything."""

from collections.abc import Sequence
from itertools import permutations

from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.core.results import Group
from polygraft.evaluation.comparing import group_of

FEW_LANGUAGES = 4


def around(supervised: Sequence[Direction], languages: Sequence[Language]) -> dict[Direction, Group]:
    """The LCCA paper's groups: the taught directions, the others into their targets, and the English-centric ones."""
    plan: dict[Direction, Group] = dict.fromkeys(supervised, "supervised")
    for direction in _among(languages):
        group = group_of(direction, supervised)
        if group != "supervised" and _is_english_centric(direction):
            plan[direction] = "kept"
        elif group == "zero-shot":
            plan[direction] = group
    return plan


def overview(languages: Sequence[Language]) -> list[Direction]:
    """With nothing taught to go by: every direction among a few languages, and the English-centric ones among many."""
    return [each for each in _among(languages) if len(languages) <= FEW_LANGUAGES or _is_english_centric(each)]


def _among(languages: Sequence[Language]) -> list[Direction]:
    return [Direction(source, target) for source, target in permutations(languages, 2) if not source.matches(target)]


def _is_english_centric(direction: Direction) -> bool:
    return any(ENGLISH.matches(language) for language in direction)
