"""Which directions of an n-way set to score. FLORES in 50 languages has 2,450, and few of them say anything."""

from collections.abc import Collection, Sequence
from itertools import permutations

from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.core.results import Group
from polygraft.evaluation.comparing import group_of

FEW_LANGUAGES = 4


def around(supervised: Sequence[Direction], languages: Sequence[Language]) -> dict[Direction, Group]:
    """The LCCA paper's groups: the taught directions, the others into their targets, and the English-centric ones."""
    untaught = [each for each in _among(languages) if group_of(each, supervised) != "supervised"]
    zero_shot = [each for each in untaught if group_of(each, supervised) == "zero-shot"]
    old = [each for each in untaught if each not in zero_shot and _is_english_centric(each)]
    groups: dict[Group, Sequence[Direction]] = {"supervised": supervised, "zero-shot": zero_shot, "kept": old}
    return {direction: group for group, members in groups.items() for direction in members}


def overview(languages: Sequence[Language], trained: Collection[Direction] = ()) -> list[Direction]:
    """With nothing taught to go by: all directions among a few languages; among many, the trained and English ones."""
    few = len(languages) <= FEW_LANGUAGES
    return [each for each in _among(languages) if few or _is_english_centric(each) or any(map(each.matches, trained))]


def _among(languages: Sequence[Language]) -> list[Direction]:
    return [Direction(source, target) for source, target in permutations(languages, 2) if not source.matches(target)]


def _is_english_centric(direction: Direction) -> bool:
    return any(ENGLISH.matches(language) for language in direction)
