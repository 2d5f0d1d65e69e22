"""Hide what must not be translated behind short codes, which models copy more readily."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Self

from polygraft.core.placeholders import protected
from polygraft.translation.repair import tags

STYLES = ("X{}", "P{}")  # not bare numbers: a garbled one would read as a fact
EDGE_TAGS = re.compile(r"(?s)((?:<[^<>]*>\s*)*)(.*?)((?:\s*<[^<>]*>)*)")


@dataclass(frozen=True)
class Masked:
    text: str  # what the model sees
    hidden: dict[str, str]  # by code
    opening: str = ""  # markup around the whole sentence, which needs no code
    closing: str = ""

    @classmethod
    def of(cls, source: str, style: str) -> Self:
        opening, core, closing = _unwrapped(source)
        codes = (code for code in map(style.format, count(1)) if code.casefold() not in core.casefold())
        text, hidden, done = "", {}, 0
        for start, end in _runs(core):
            code = next(codes)
            hidden[code] = core[start:end]
            text += core[done:start]
            text += " " * text[-1:].isalnum() + code + " " * core[end : end + 1].isalnum()
            done = end
        return cls(text + core[done:], hidden, opening, closing)

    def restore(self, translation: str) -> str:
        """Put each hidden text where its code first stands, and drop the repeats of a code."""
        if self.hidden:
            spellings = "|".join(f"{code[0]} ?{code[1:]}" for code in self.hidden)
            text, *rest = re.split(rf"(?i)(?<![A-Z0-9])({spellings})(?![0-9])", translation)
            unused = dict(self.hidden)
            for code, following in zip(rest[::2], rest[1::2], strict=True):
                original = unused.pop(code.upper().replace(" ", ""), None)
                text = _set_between(text, original, following) if original else text.rstrip() + following
            translation = text
        return self.opening + translation + self.closing


def _set_between(left: str, part: str, right: str) -> str:
    """Join the three, with no space inside the element that `part` closes or opens."""
    markup = tags(part)
    if markup and part.startswith("</"):
        left = left.rstrip()
    if markup and markup[-1].end() == len(part) and not markup[-1][0].startswith("</"):
        right = right.lstrip()
    return left + part + right


def _unwrapped(source: str) -> tuple[str, str, str]:
    """The tags before a sentence, the sentence and the tags after it, unless there is markup inside it too."""
    parts = EDGE_TAGS.fullmatch(source)
    if parts and not tags(parts[2]) and len(tags(source)) == (parts[1] + parts[3]).count("<"):
        return parts[1], parts[2], parts[3]
    return "", source, ""


def _runs(text: str) -> list[tuple[int, int]]:
    """The spans of protected text. Parts that touch, as in `<b>{name}</b>`, share one."""
    runs: list[tuple[int, int]] = []
    for part in protected(text):
        start = runs.pop()[0] if runs and runs[-1][1] == part.start() else part.start()
        runs.append((start, part.end()))
    return runs
