"""Which pairs of languages to mine.

Fan et al. (2020), "Beyond English-Centric Multilingual Machine Translation": every pair within a group, the groups'
bridge languages with each other, and everything with English. Here a group is a branch of a language family, and its
bridges are the members with the most text.
"""

import math
from collections.abc import Mapping
from itertools import combinations

from polygraft.core.kinship import branch_of
from polygraft.core.languages import ENGLISH, Direction, Language

MOST_FOR_ALL_PAIRS = 3  # languages
MEMBERS_PER_BRIDGE, MOST_BRIDGES = 5, 3


def plan(sizes: Mapping[Language, int]) -> list[Direction]:
    """The pairs to mine, given each language's number of sentences, in the order of `sizes`."""
    hubs = {language for language in sizes if language.code == ENGLISH.code}
    bridges = _bridges({language: size for language, size in sizes.items() if language not in hubs})

    def is_mined(one: Language, other: Language) -> bool:
        return _group(one) == _group(other) or {one, other} <= bridges or not hubs.isdisjoint((one, other))

    return [Direction(*pair) for pair in combinations(sizes, 2) if len(sizes) <= MOST_FOR_ALL_PAIRS or is_mined(*pair)]


def _bridges(sizes: Mapping[Language, int]) -> set[Language]:
    groups: dict[str, list[Language]] = {}
    for language in sorted(sizes, key=lambda language: -sizes[language]):
        groups.setdefault(_group(language), []).append(language)
    return {
        language
        for members in groups.values()
        for language in members[: min(MOST_BRIDGES, math.ceil(len(members) / MEMBERS_PER_BRIDGE))]
    }


def _group(language: Language) -> str:
    return branch_of(language) or language.code
