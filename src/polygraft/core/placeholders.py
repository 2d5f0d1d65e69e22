"""What a translation has to carry over from its source: placeholders, markup, addresses and numbers."""

import re
from collections import Counter
from collections.abc import Iterable

from polygraft.core.scripts import UNSPACED

UNKNOWN = "<unk>"  # how a model writes what its vocabulary cannot spell

_BRACES = r"\{[^{}]*\}"
_PRINTF_FORMAT = r"[-+#0]?(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlz])?[sdifuxXeEgGcr@]"
_URL_CHARACTER = rf"[^\s<>\"()“”„«»、。，！？（）{UNSPACED}]"
_KINDS = {
    "plural": r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,(?:[^{}]|\{(?:[^{}]|" + _BRACES + r")*\})*\}",
    "template": r"\{\{[^{}]*\}\}|\{%[^{}]*%\}|[$%]\{[^{}]*\}|(?<![A-Za-z])\$[A-Za-z_][A-Za-z0-9_]*",
    "brace": r"\{ ?[\w.\[\]$-]*(?:![rsa])?(?:[:,][^{}]*| )?\}",
    # The digit before the sign tells "%d" from a suffixed percentage, such as the German "5%ige".
    "printf": rf"%%|%\(\w+\){_PRINTF_FORMAT}|%\d+\${_PRINTF_FORMAT}|(?<!\d)%(?:{_PRINTF_FORMAT}|[1-9](?![.,]?\d|['’]))",
    "tag": rf"(?!{UNKNOWN})</?(?:[A-Za-z][\w:.-]*(?:\s[^<>]*)?|\d+)/?>",
    "entity": r"&(?:[A-Za-z][A-Za-z0-9]+|#\d+|#[xX][0-9A-Fa-f]+);",
    "url": rf"(?<![A-Za-z])(?:(?:https?|ftp)://|www\.)(?:{_URL_CHARACTER}|\([^\s()]*\))+(?<![.,;:!?'\]])",
    "email": r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
}
PLACEHOLDER = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
"""Matches what must be copied to the letter. A match's `lastgroup` names its kind."""

NUMBER = re.compile(r"\d+(?:[.,'’\u00a0\u202f]\d+)*")
_TIME_DATE_OR_DECADE = re.compile(r"(?:[01]?\d|2[0-4])\.[0-5][05](?!\d)|\d\d?\.\d\d?\.\d\d|\d{3}0(?:s|er)")
LARGEST_REWORDED = 24  # small numbers get spelt out, and hours get moved to another clock


def placeholders(text: str) -> list[str]:
    return [match[0] for match in PLACEHOLDER.finditer(text)]


def protected(text: str) -> list[re.Match[str]]:
    """The placeholders in `text`, and the numbers that no translator would reword, from left to right."""
    numbers = (match for match in NUMBER.finditer(blanked(text)) if not _may_be_reworded(match))
    return sorted([*PLACEHOLDER.finditer(text), *numbers], key=re.Match.start)


def missing(source: str, translation: str) -> list[re.Match[str]]:
    """The protected parts of `source` that `translation` lacks. A number may be localised."""
    unclaimed, digits = Counter(placeholders(translation)), _digits(blanked(translation))
    lost = []
    for part in protected(source):
        unclaimed[part[0]] -= 1
        is_there = unclaimed[part[0]] >= 0 if part.re is PLACEHOLDER else _digits(part[0]).strip("0") in digits
        if not is_there:
            lost.append(part)
    return lost


def invented(source: str, translation: str) -> list[re.Match[str]]:
    """The placeholders in `translation` beyond those of `source`."""
    allowed = Counter(placeholders(source))
    extra = []
    for match in PLACEHOLDER.finditer(translation):
        allowed[match[0]] -= 1
        if allowed[match[0]] < 0:
            extra.append(match)
    return extra


def has_words(text: str) -> bool:
    """Whether there is anything to translate beside placeholders, numbers and punctuation."""
    return any(map(str.isalpha, blanked(text)))


def outside_placeholders(text: str, places: Iterable[int]) -> list[int]:
    """Those of `places` at which `text` can be cut without cutting a placeholder."""
    inside = {place for match in PLACEHOLDER.finditer(text) for place in range(match.start() + 1, match.end())}
    return [place for place in places if place not in inside]


def blanked(text: str) -> str:
    """`text` with spaces in place of its placeholders, so that offsets hold."""
    return PLACEHOLDER.sub(lambda match: " " * len(match[0]), text)


def _digits(text: str) -> str:
    return "".join(str(int(digit)) for digit in re.findall(r"\d", text))


def _may_be_reworded(number: re.Match[str]) -> bool:
    is_round = len(_digits(number[0]).strip("0")) < 2
    is_small = len(number[0]) == 2 and int(number[0]) <= LARGEST_REWORDED
    return is_round or is_small or bool(_TIME_DATE_OR_DECADE.match(number.string, number.start()))
