"""Translate lines of text."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from polygraft.api.opening import open_blend, open_decoder
from polygraft.core.languages import Direction, Language
from polygraft.translation import translate_lines


def translate(
    model: str | Path,
    lines: Iterable[str],
    *,
    pair: str,
    pivot: str | None = None,
    beam: int = 1,
    int8: bool = False,
    blend: tuple[str, float] | None = None,
) -> Iterator[str]:
    """One translation for each of `lines`, in order, computed a block at a time as the result is read.

    A line may be a paragraph. Its spacing, placeholders, markup and numbers come through. A lone string is one line.
    `blend=("fr", 0.4)` mixes that much of French's tag into the target's.
    """
    run = translator(model, pair=pair, pivot=pivot, beam=beam, int8=int8, blend=blend)
    return run([lines] if isinstance(lines, str) else lines)


def translator(
    model: str | Path,
    *,
    pair: str,
    pivot: str | None = None,
    beam: int = 1,
    int8: bool = False,
    blend: tuple[str, float] | None = None,
) -> Callable[[Iterable[str]], Iterator[str]]:
    """`translate` for many calls: the model is opened once."""
    direction, through = Direction.parse(pair), Language.parse(pivot) if pivot else None
    if blend:
        decoder = open_blend(model, direction.target, Language.parse(blend[0]), blend[1], exact=not int8)
    else:
        decoder = open_decoder(model, exact=not int8)
    run = partial(translate_lines, decoder, direction=direction, beam=beam, pivot=through)
    run([])  # checks the languages, before any input is waited for
    return run
