"""The last resort: put the placeholders that a model drops about where the source has them."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

import regex

from polygraft.core.placeholders import NUMBER, PLACEHOLDER, UNKNOWN, blanked, missing
from polygraft.core.scripts import UNSPACED

SYNTAX = "{}<>%"  # a stray one of these breaks the program that shows the message
WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*\s*|[^\s{UNSPACED}]+\s*")
EDGES = regex.compile(r"(?s)(\W*)(.*?)(\W*)")


def put_back(source: str, translation: str) -> str:
    """Keep the placeholders that came through in order, and lay the words between them out around the others."""
    parts = [*PLACEHOLDER.finditer(source), *(part for part in missing(source, translation) if part.re is NUMBER)]
    debris = "|".join([UNKNOWN, *(re.escape(sign) for sign in SYNTAX if sign not in blanked(source))])
    text, in_source, in_translation = "", 0, 0
    for (start, end), (found_start, found_end) in _anchors(source, translation):
        words = re.sub(" +", " ", re.sub(debris, " ", blanked(translation[in_translation:found_start])))
        lost = sorted(part.span() for part in parts if in_source <= part.start() < start)
        text += (
            _laid_out(source, [in_source, *(edge for span in lost for edge in span), start], words) if lost else words
        )
        text += source[start:end]
        in_source, in_translation = end, found_end
    return text.strip()


def _anchors(source: str, translation: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The spans of the placeholders that both texts have in the same order, and then the texts' ends."""
    done = 0
    for part in PLACEHOLDER.finditer(source):
        if found := next((match for match in PLACEHOLDER.finditer(translation, done) if match[0] == part[0]), None):
            yield part.span(), found.span()
            done = found.end()
    yield (len(source),) * 2, (len(translation),) * 2


def _laid_out(source: str, edges: list[int], translation: str) -> str:
    """A stretch of `source`, cut at `edges` into text and parts in turn, with each text's share of `translation`."""
    pieces = [source[start:end] for start, end in pairwise(edges)]
    words = WORD.findall(translation)
    sizes = list(accumulate((sum(map(str.isalnum, text)) for text in pieces[::2]), initial=0))
    if not sizes[-1]:
        return f"{''.join(pieces).rstrip()} {translation.lstrip()}" if translation.strip() else "".join(pieces)
    cuts = [round(len(words) * size / sizes[-1]) for size in sizes]
    shares = ("".join(words[start:end]) for start, end in pairwise(cuts))
    pieces[::2] = map(_in_punctuation_of, pieces[::2], shares)
    return "".join(pieces)


def _in_punctuation_of(original: str, words: str) -> str:
    """`words` between the spaces, quotes and brackets that set `original` off from its placeholders."""
    opening, _, closing = EDGES.fullmatch(original).groups()
    return (opening + EDGES.fullmatch(words)[2] + closing).replace("  ", " ")
