"""Positives for the contrastive loss: a pair's target, or its source with words swapped as in mRASP2 (Pan et al.)."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction
from polygraft.data.bitext import Bitext
from polygraft.data.reading import read_lines
from polygraft.models.families import Family
from polygraft.training.examples import Examples

SWITCHED_WORDS = 0.9  # of those that the dictionary has
SWITCHED_PAIRS = 0.5


@dataclass(frozen=True)
class Dictionary:
    translations: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> Self:
        """A word and its translation on each line, with a tab or a space between them, as MUSE's dictionaries have."""
        translations = defaultdict(list)
        for number, line in enumerate(read_lines(path), start=1):
            entry = [part.strip() for part in line.strip().split("\t" if "\t" in line else None, 1)]
            if len(entry) == 2:
                translations[entry[0].casefold()].append(entry[1])
            elif line.strip():
                raise InputError(f"{path}, line {number}: '{line}' has no translation. Put a tab between the two.")
        if not translations:
            raise InputError(f"{path} is empty. Write a word, a tab and its translation on each line.")
        return cls(dict(translations))

    def switch(self, sentence: str, rng: random.Random) -> str:
        def swap(word: re.Match[str]) -> str:
            options = self.translations.get(word[0].casefold())
            return rng.choice(options) if options and rng.random() < SWITCHED_WORDS else word[0]

        return re.sub(r"\w+", swap, sentence)


def with_positives(family: Family, bitext: Bitext, dictionary: Dictionary | None, seed: int) -> Iterator[Examples]:
    """The bitext's examples, with a `positive` column for the encoder."""
    direction, rng = bitext.direction, random.Random(seed)
    # The target is read as a source in its own language. A one-way model has only its usual way to read.
    mirror = next(filter(family.supports, (Direction(direction.target, direction.target), direction)))
    for sources, targets in bitext.chunks():
        positives = family.encode_sources(targets, mirror)
        if dictionary:
            mixed = [dictionary.switch(text, rng) if rng.random() < SWITCHED_PAIRS else text for text in sources]
            for row, ids in enumerate(family.encode_sources(mixed, direction)):
                if mixed[row] != sources[row]:
                    positives[row] = ids
        yield Examples.encode(family, direction, sources, targets).with_column("positive", positives).fitting(family)
