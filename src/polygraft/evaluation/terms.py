"""How often a glossary's terms are translated as it prescribes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import regex

from polygraft.core.scripts import UNSPACED
from polygraft.data.bitext import Bitext

WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")  # `regex` counts combining marks as letters; `re` does not
Words = tuple[str, ...]


def term_accuracy(hypotheses: Sequence[str], bitext: Bitext, glossary: Bitext) -> float | None:
    """The share of terms in the sources whose translation is in the hypothesis, or None if no term occurs.

    Case is ignored, any of a term's translations counts, and so does one with an ending added.
    """
    renderings = _renderings(glossary, bitext)
    longest = max(map(len, renderings), default=0)
    hits = [
        any(_spelt(rendering) in _spelt(_words(hypothesis)) for rendering in renderings[term])
        for source, hypothesis in zip(bitext.sources, hypotheses, strict=True)
        for term in _terms_in(_words(source), renderings, longest)
    ]
    return sum(hits) / len(hits) if hits else None


def _renderings(glossary: Bitext, bitext: Bitext) -> Mapping[Words, list[Words]]:
    """Each term's translations in the bitext's direction. A glossary serves both ways, and no other direction."""
    source, target = glossary.direction
    renderings = defaultdict(list)
    for direction, terms, translations in (
        ((source, target), glossary.sources, glossary.targets),
        ((target, source), glossary.targets, glossary.sources),
    ):
        if all(ours.matches(theirs) for ours, theirs in zip(direction, bitext.direction, strict=True)):
            for term, translation in zip(terms, translations, strict=True):
                renderings[_words(term)].append(_words(translation))
    return renderings


def _terms_in(words: Words, terms: Mapping[Words, object], longest: int) -> Iterator[Words]:
    """The longest term at each place, without overlaps."""
    start = 0
    while start < len(words):
        candidates = (words[start : start + length] for length in range(longest, 0, -1))
        term = next((candidate for candidate in candidates if candidate in terms), ())
        if term:
            yield term
        start += len(term) or 1


def _words(text: str) -> Words:
    return tuple(WORD.findall(text.casefold()))


def _spelt(words: Words) -> str:
    return "".join(f" {word}" for word in words)
