"""Mend the placeholders of one translation, without the model."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from polygraft.core.placeholders import (
    NUMBER,
    PLACEHOLDER,
    UNKNOWN,
    blanked,
    invented,
    missing,
    outside_placeholders,
    placeholders,
)
from polygraft.core.scripts import UNSPACED

SYNTAX = "{}<>%"  # a stray one of these breaks the program that shows the message
POSITIONAL = re.compile(r"%(?![(%]|\d+(?:\$|$)|\{).*|\{(?:[!:].*)?\}")  # filled in order, such as %s and {}
WORD_EDGE = re.compile(rf"(?<=[^\s.,;:!?])(?=\s*[.,;:!?]*(?:\s|$))|(?<=[{UNSPACED}])")


def mend(source: str, translation: str) -> str:
    """Correct the placeholders that the model misspelt or translated, where it put them."""
    for part in missing(source, translation):
        if part.re is PLACEHOLDER and (miss := _near_miss(part, source, translation)):
            translation = _replaced(translation, [miss], [part[0]])
    return translation


def complete(source: str, translation: str) -> str:
    """Give `translation` exactly the placeholders of `source`, in a valid order, and its numbers."""
    if missing(source, translation):
        translation = _without_debris(source, without_invented(source, translation))
        for part in missing(source, translation):
            translation = _put_back(part, source, translation)
    return _in_order(source, without_invented(source, translation))


def without_invented(source: str, translation: str) -> str:
    """Drop the placeholders that `source` lacks. Where it has none at all, the text is not a template, and stays."""
    for extra in reversed(invented(source, translation) if placeholders(source) else []):
        left, right = translation[: extra.start()], translation[extra.end() :]
        translation = left + (right.removeprefix(" ") if left[-1:] in ("", " ") else right)
    return translation


def set_between(left: str, part: str, right: str) -> str:
    """Join the three, with no space inside the element that `part` closes or opens."""
    markup = tags(part)
    if markup and part.startswith("</"):
        left = left.rstrip()
    if markup and markup[-1].end() == len(part) and not markup[-1][0].startswith("</"):
        right = right.lstrip()
    return left + part + right


def tags(text: str) -> list[re.Match[str]]:
    return [match for match in PLACEHOLDER.finditer(text) if match.lastgroup == "tag"]


def _near_miss(part: re.Match[str], source: str, translation: str) -> re.Match[str] | None:
    """Where `part` stands with other spacing or case, with unknown tokens for its signs, or under another name."""
    letters = (sign if sign.isalnum() else f"(?:{re.escape(sign)}|{UNKNOWN})" for sign in part[0].replace(" ", ""))
    spelling = r"\s*".join(letters) + r"(?!\w)" * part[0][-1].isalnum()
    wanted = set(placeholders(source))
    sound = [match for match in PLACEHOLDER.finditer(translation) if match[0] in wanted]
    for miss in re.finditer(spelling, translation, re.IGNORECASE):
        if not any(match.start() < miss.end() and miss.start() < match.end() for match in sound):
            return miss
    return next((extra for extra in invented(source, translation) if _kind(extra) == _kind(part)), None)


def _kind(placeholder: re.Match[str]) -> tuple[str | None, bool]:
    return placeholder.lastgroup, placeholder[0].startswith("</")


def _without_debris(source: str, translation: str) -> str:
    """Drop the signs that are left of broken placeholders."""
    signs = {sign for sign in SYNTAX if sign in source and sign not in blanked(source)}
    debris = list(re.finditer("|".join([UNKNOWN, *map(re.escape, signs)]), blanked(translation)))
    return re.sub("  +", " ", _replaced(translation, debris, [" "] * len(debris))).strip()


def _put_back(part: re.Match[str], source: str, translation: str) -> str:
    """Replace the number that the model garbled, or else insert `part` as far into the text as it was."""
    if part.re is NUMBER:
        garbled = [number for number in missing(translation, source) if number.re is NUMBER]
        if garbled:
            return _replaced(translation, garbled[:1], [part[0]])
    place = _place(part, source, translation)
    left, right = translation[:place], translation[place:]
    left += " " * bool(left and not left[-1].isspace())
    right = " " * bool(right and not re.match(r"\s|[.,;:!?]+(?:\s|$)", right)) + right
    return set_between(left, part[0], right)


def _place(part: re.Match[str], source: str, translation: str) -> int:
    """The edge of a word that has the same share of the letters before it."""
    if not source[part.end() :].strip():
        return len(translation)
    in_source, in_translation = _letters_before(source), _letters_before(translation)
    goal = in_translation[-1] * in_source[part.start()] / max(1, in_source[-1])
    places = outside_placeholders(translation, (edge.start() for edge in WORD_EDGE.finditer(translation)))
    # Parts are put back from left to right, so each goes after the ones that are there already.
    return min([0, *places], key=lambda place: (abs(in_translation[place] - goal), -place if part.start() else place))


def _letters_before(text: str) -> list[int]:
    return list(accumulate(map(str.isalpha, blanked(text)), initial=0))


def _in_order(source: str, translation: str) -> str:
    """Restore the source's order where another would break the message: in markup, and among `%s` and `{}`."""
    kinds: list[Callable[[str], list[re.Match[str]]]] = [_positional]
    if not (_is_nested(tags(source)) and _is_nested(tags(translation))):
        kinds.append(tags)
    for find in kinds:
        if len(wanted := find(source)) == len(found := find(translation)):
            translation = _replaced(translation, found, [match[0] for match in wanted])
    return translation


def _positional(text: str) -> list[re.Match[str]]:
    return [match for match in PLACEHOLDER.finditer(text) if POSITIONAL.fullmatch(match[0])]


def _is_nested(markup: Sequence[re.Match[str]]) -> bool:
    """Whether each closing tag closes the innermost open element. Those never closed, such as <br>, do not count."""
    names = [re.split(r"[\s>]", tag[0][1:])[0] for tag in markup]
    opened = []
    for name in names:
        if f"/{name}" in names:
            opened.append(name)
        elif name.startswith("/") and not (opened and opened.pop() == name[1:]):
            return False
    return True


def _replaced(text: str, matches: Sequence[re.Match[str]], replacements: Sequence[str]) -> str:
    for match, replacement in zip(reversed(matches), reversed(replacements), strict=True):
        text = text[: match.start()] + replacement + text[match.end() :]
    return text
