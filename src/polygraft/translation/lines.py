"""Translate a stream of lines, one output for each and in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language
from polygraft.core.placeholders import UNKNOWN
from polygraft.core.progress import log
from polygraft.models.decoding import Decoder
from polygraft.translation.protecting import translate_intact
from polygraft.translation.repair import verified
from polygraft.translation.segments import fitting, piecewise, sentences

BLOCK_LINES, BLOCK_CHARACTERS = 4096, 500_000  # the decoder sorts a block by length, so larger ones pad less
LONGEST_SENTENCE = 200  # tokens: models take more, but were trained on sentences and start to skip text
PROMPT_TOKENS = 16  # at most, with the tags


def translate_lines(
    decoder: Decoder, lines: Iterable[str], direction: Direction, *, beam: int = 1, pivot: Language | None = None
) -> Iterator[str]:
    """Check the request now, and translate as the result is read."""
    if beam < 1:
        raise InputError(f"The beam size is {beam}. Give 1 or more.")
    legs = [_Leg(decoder, leg, beam) for leg in route(direction, pivot)]
    for leg in legs:
        decoder.family.check(leg.direction)
    return _stream(lines, legs)


def route(direction: Direction, pivot: Language | None) -> list[Direction]:
    """The directions to translate in, in turn. A pivot at either end is no detour."""
    if pivot is None or any(pivot.matches(end) for end in direction):
        return [direction]
    return [Direction(direction.source, pivot), Direction(pivot, direction.target)]


@dataclass(frozen=True)
class _Leg:
    decoder: Decoder
    direction: Direction
    beam: int

    def translate(self, lines: list[str]) -> list[str]:
        source, target = self.direction
        pieces = [[piece for one in sentences(line, source) for piece in fitting(one, self._fits)] for line in lines]
        translations = piecewise(pieces, self._sentences, target)
        return [verified(*pair) for pair in zip(lines, translations, strict=True)]

    def _sentences(self, sources: list[str]) -> list[str]:
        translations = translate_intact(sources, self._decode)
        if unspelt := sum(UNKNOWN in translation for translation in translations):
            log.warning("%s: %d sentences lack characters that the model cannot write.", self.direction, unspelt)
        return [" ".join(text.replace(UNKNOWN, "").split()) if UNKNOWN in text else text for text in translations]

    def _decode(self, texts: list[str]) -> list[str]:
        translations = self.decoder.translate(texts, self.direction, beam=self.beam) if texts else []
        return [" ".join(translation.splitlines()) for translation in translations]

    def _fits(self, text: str) -> bool:
        family = self.decoder.family
        limit = min(family.max_length, LONGEST_SENTENCE)
        return len(text) + PROMPT_TOKENS < limit or len(family.encode_sources([text], self.direction)[0]) <= limit


def _stream(lines: Iterable[str], legs: list[_Leg]) -> Iterator[str]:
    for block in _blocks(lines):
        for leg in legs:
            block = leg.translate(block)
        yield from block


def _blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    block, characters = [], 0
    for line in lines:
        block.append(line)
        characters += len(line)
        if len(block) >= BLOCK_LINES or characters >= BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    yield block
