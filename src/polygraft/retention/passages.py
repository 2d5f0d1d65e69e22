"""Kinds of text to rehearse and verify on, and their versions in other languages."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from statistics import fmean

from polygraft.core.languages import Direction, Language
from polygraft.data.bitext import Bitext
from polygraft.retention.scope import Scope
from polygraft.retention.writer import Writer

Row = dict[Language, str]  # one sentence, in the languages that it has so far
HELD_OUT = 48  # sentences of a passage that verify each direction
BREADTH = 3.0
MOST_ROWS = 50_000
ASSUMED = 40.0  # the strength where a model translates one way only, so that there is no round trip


@dataclass
class Passage:
    name: str
    given: list[Language]  # the versions that the base did not write, the best to translate from first
    rows: list[Row]
    held_out: list[Row]
    is_lesson: bool = False  # whether it is the bitext's own text
    strength: dict[Language, float] = field(default_factory=dict)  # BLEU of a round trip from English

    @property
    def stake(self) -> float:
        """How much there is to lose on it. Other text stands for far more than the bitext's own does."""
        return (1 + fmean(self.strength.values() or [ASSUMED])) * (1 if self.is_lesson else BREADTH)

    @property
    def length(self) -> float:
        """Of a typical sentence, in bytes."""
        return fmean([len(row[self.given[0]].encode()) for row in self.rows[:1000]] or [1])

    @classmethod
    def of_bitext(cls, name: str, training: Bitext, validation: Bitext, seed: int, *, is_lesson: bool) -> "Passage":
        given = list(training.direction.reversed())
        return cls(name, given, _rows(training.sample(MOST_ROWS, seed), seed), _rows(validation, seed), is_lesson)

    @classmethod
    def of_text(cls, name: str, language: Language, lines: Iterable[str], seed: int) -> "Passage":
        rows = [{language: line} for line in dict.fromkeys(lines)]
        random.Random(seed).shuffle(rows)
        held_out = min(HELD_OUT, len(rows) // 4)
        return cls(name, [language], rows[held_out : held_out + MOST_ROWS], rows[:held_out])

    @classmethod
    def general(cls, english: Language, seed: int) -> "Passage":
        """Varied English sentences that ship with Polygraft. A language model wrote them."""
        text = files(__package__).joinpath("general.en.txt").read_text(encoding="utf-8")
        return cls.of_text("general", english, text.splitlines(), seed)


def fill(
    writer: Writer,
    scope: Scope,
    origins: Sequence[Language],
    wanted: Sequence[tuple[Row, Iterable[Language]]],
    sampled: int | None = None,
) -> None:
    """Add the wanted versions to rows, by way of English, and from the first of `origins` that the base knows.

    `sampled` is a seed to sample them with: the base's first choices use too few of the words that it knows.
    """
    knows = cache(scope.knows)
    for english_first in (True, False):
        jobs = []
        for row, languages in wanted:
            for language in [scope.english] if english_first else languages:
                ways = (Direction(origin, language) for origin in (scope.english, *origins) if row.get(origin))
                if language not in row and (way := next(filter(knows, ways), None)):
                    jobs.append((row, way))
        texts = writer.translate([(row[way.source], way) for row, way in jobs], sampled)
        for (row, way), text in zip(jobs, texts, strict=True):
            row[way.target] = text


def _rows(bitext: Bitext, seed: int) -> list[Row]:
    rows = [dict(zip(bitext.direction, pair, strict=True)) for pair in zip(bitext.sources, bitext.targets, strict=True)]
    random.Random(seed).shuffle(rows)
    return rows
