"""Mend the placeholders of one translation, without the model."""

import re
from collections.abc import Callable, Sequence

from polygraft.core.placeholders import (
    NUMBER,
    PLACEHOLDER,
    UNKNOWN,
    invented,
    missing,
    placeholders,
)
from polygraft.core.progress import log
from polygraft.translation.inserting import put_back

POSITIONAL = re.compile(r"%(?![(%]|\d+(?:\$|$)|\{).*|\{(?:[!:].*)?\}")  # filled in order, such as %s and {}


def mend(source: str, translation: str) -> str:
    """Correct the placeholders that the model misspelt or translated, where it put them."""
    for part in missing(source, translation):
        if part.re is PLACEHOLDER and (miss := _near_miss(part, source, translation)):
            translation = _replaced(translation, [miss], [part[0]])
    return translation


def complete(source: str, translation: str) -> str:
    """Give `translation` exactly the placeholders of `source`, in a valid order, and its numbers."""
    translation = _with_true_numbers(source, translation)
    if missing(source, translation):
        translation = put_back(source, translation)
    return _in_order(source, _without_invented(source, translation))


def verified(source: str, translation: str) -> str:
    """`translation` if it can stand in for the template `source`, or else `source` itself, which breaks nothing."""
    translation = _without_invented(source, translation)
    if (wanted := sorted(placeholders(source))) and sorted(placeholders(translation)) != wanted:
        log.warning("Left untranslated, since its placeholders could not be kept: %.80s", source)
        return source
    return translation


def _without_invented(source: str, translation: str) -> str:
    """Drop the placeholders that `source` lacks. Where it has none at all, the text is not a template, and stays."""
    for extra in reversed(invented(source, translation) if placeholders(source) else []):
        left, right = translation[: extra.start()], translation[extra.end() :]
        translation = left + (right.removeprefix(" ") if left[-1:] in ("", " ") else right)
    return translation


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


def _with_true_numbers(source: str, translation: str) -> str:
    """Replace the numbers that the model garbled by the ones that it lost, in order."""
    lost = [part[0] for part in missing(source, translation) if part.re is NUMBER]
    garbled = [part for part in missing(translation, source) if part.re is NUMBER]
    return _replaced(translation, garbled[: len(lost)], lost[: len(garbled)])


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
