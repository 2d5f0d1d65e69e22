"""Cut text into the pieces that a model can take, and join their translations with the original spacing."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import sentencex

from polygraft.core.languages import Language
from polygraft.core.placeholders import has_words, outside_placeholders
from polygraft.core.scripts import SOLID_SCRIPTS

Translate = Callable[[list[str]], list[str]]

HARD_BREAK = re.compile(r"[\t-\r\x85\u2028\u2029]+")
# Where to cut a sentence that is too long, from the least harmful place to the most.
SOFT_BREAKS = [re.compile(pattern) for pattern in (r"[;:]\s|[；：]", r",\s|[，、،]", r"\s", r"(?s).")]


def sentences(text: str, language: Language) -> list[str]:
    """The sentences of `text` with the space around them, so that they add up to it. A tab or a newline ends one."""
    lines = _cut(text, (match.end() for match in HARD_BREAK.finditer(text)))
    return [sentence for line in lines for sentence in _cut(line, _sentence_starts(line, language))]


def fitting(sentence: str, fits: Callable[[str], bool]) -> list[str]:
    """`sentence` in pieces that fit and add up to it: whole if it can be, else by clauses, words or letters."""
    if fits(sentence.strip()) or not has_words(sentence):
        return [sentence]
    halves = _halves(sentence)
    return [piece for half in halves for piece in fitting(half, fits)] if len(halves) > 1 else halves


def piecewise(texts: Sequence[list[str]], translate: Translate, target: Language) -> list[str]:
    """Translate texts that are cut into pieces, all in one call. A piece without words is copied."""
    distinct = list(dict.fromkeys(piece.strip() for pieces in texts for piece in pieces if has_words(piece)))
    translations = dict(zip(distinct, translate(distinct), strict=True)) if distinct else {}
    return [_joined(pieces, translations, target) for pieces in texts]


def _joined(pieces: list[str], translations: dict[str, str], target: Language) -> str:
    text = ""
    for piece in pieces:
        core = piece.strip()
        if text[-1:].strip() and piece[0].strip() and target.script not in SOLID_SCRIPTS:
            text += " "  # Chinese and Japanese sources have none between sentences
        text += piece.replace(core, translations.get(core, core), 1)
    return text


def _sentence_starts(line: str, language: Language) -> list[int]:
    boundaries = sentencex.get_sentence_boundaries(language.code, line)
    starts = (boundary["start_index"] for boundary in boundaries[1:])
    # Without a space, only the stops of other scripts end a sentence: "a.b" and "Why?</b>" stay whole.
    return [start for start in starts if line[start - 1].isspace() or not line[start - 1].isascii()]


def _halves(text: str) -> list[str]:
    """Cut at the least harmful place that leaves each side a fair share."""
    for pattern in SOFT_BREAKS:
        places = outside_placeholders(text, (match.end() for match in pattern.finditer(text)))
        place = min(places, key=lambda place: abs(2 * place - len(text)), default=0)
        if len(text) / 5 < place < len(text) * 4 / 5:
            break
    return _cut(text, [place])


def _cut(text: str, places: Iterable[int]) -> list[str]:
    edges = sorted({0, *outside_placeholders(text, places), len(text)})
    return [text[start:end] for start, end in pairwise(edges)]
