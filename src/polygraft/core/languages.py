"""Languages and directions, written as people write them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Self

import langcodes
from language_data.names import code_to_names, name_to_code

from polygraft.core.errors import InputError, suggest

# Codes that translation models use in their own sense, or that CLDR folds into a different language.
SPECIAL_CODES = {"tw": "tw", "twi": "tw", "tl": "tl", "tgl": "tl", "fil": "tl", "nb": "no", "nob": "no"}
SPECIAL_CODES |= {"pbt": "ps", "quy": "qu", "kmr": "ku", "fuv": "ff"}
NON_STANDARD_TAGS = {"ns": "nso", "pob": "pt-BR"}  # M2M-100's and OPUS-MT's
CODE = re.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,8})*", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Language:
    """A language. `de`, `deu`, `deu_Latn` and `German` are equal; `de-CH` differs from them by its region."""

    code: str
    script: str
    region: str = ""
    written: str = field(default="", compare=False)

    @classmethod
    def parse(cls, written: str) -> "Language":
        if language := cls.find(written):
            return language
        remedy = suggest(written, _common_names()) or " Write a name or a code, such as German, de or deu_Latn."
        raise InputError(f"'{written}' is not a language.{remedy}")

    @staticmethod
    @cache
    def find(written: str) -> "Language | None":
        """The language that a code or a name stands for, if any."""
        text = written.strip()
        found = _by_code(text) or _by_name(text)
        if found is None or found.language in (None, "und", "mul", "zxx"):
            return None
        special = SPECIAL_CODES.get(re.split("[-_]", text.lower())[0]) or SPECIAL_CODES.get(found.language or "")
        found = found.prefer_macrolanguage()
        region = "" if found.territory in (None, "XX") else found.territory
        script = (found.maximize().script or "").replace("Hang", "Kore")  # NLLB's name for the usual Korean script
        return Language(special or found.language or "", script, region or "", text)

    @property
    def name(self) -> str:
        """The English name, without script or region."""
        return langcodes.Language.make(self.code).language_name()

    def matches(self, other: "Language") -> bool:
        """Whether the two can be the same: `pt` matches `pt-BR`, which does not match `pt-PT`."""
        same_region = self.region == other.region or not (self.region and other.region)
        return (self.code, self.script) == (other.code, other.script) and same_region

    def choose(self, offered: Mapping[str, "Language"], place: str) -> str | None:
        """The label in `offered` that means this language, or None. `place` names their owner in an error."""
        for label in (self.written, self.written.replace("-", "_")):
            if label in offered:
                return label
        kin = {label: other for label, other in offered.items() if other.code == self.code}
        for fits in (self.__eq__, self.matches):
            labels = [label for label, other in kin.items() if fits(other)]
            if len(labels) > 1:
                raise InputError(f"'{self.written or self}' is ambiguous in {place}. Name one of: {', '.join(labels)}.")
            if labels:
                return labels[0]
        return None

    def __str__(self) -> str:
        usual = langcodes.Language.make(self.code, territory=self.region or None).maximize().script
        return "-".join(filter(None, (self.code, "" if self.script == usual else self.script, self.region)))


class Direction(NamedTuple):
    source: Language
    target: Language

    @classmethod
    def parse(cls, written: str) -> Self:
        """Read `de-fr`, `German-French`, `deu_Latn-fra_Latn` or `en-US:pt-BR`."""
        sides = written.split(":" if ":" in written else "-")
        if len(sides) != 2 or not all(side.strip() for side in sides):
            raise InputError(f"'{written}' is not a direction. Write it as de-fr or, with regions, as en-US:pt-BR.")
        direction = cls(*map(Language.parse, sides))
        if direction.source == direction.target:
            raise InputError(f"'{written}' names one language twice. Give a source and a different target.")
        return direction

    def matches(self, other: "Direction") -> bool:
        return self.source.matches(other.source) and self.target.matches(other.target)

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)

    def __str__(self) -> str:
        source, target = map(str, self)
        return f"{source}{':' if '-' in source + target else '-'}{target}"


def directions(written: str | Iterable[str]) -> list[Direction]:
    """Read directions from a comma-separated string or several of them, in order and without repeats."""
    texts = [written] if isinstance(written, str) else written
    return list(dict.fromkeys(Direction.parse(part) for text in texts for part in text.split(",") if part.strip()))


def _by_code(text: str) -> langcodes.Language | None:
    if not CODE.fullmatch(text):
        return None
    text = NON_STANDARD_TAGS.get(text.lower(), text)
    return langcodes.get(text) if langcodes.tag_is_valid(text.replace("_XX", "")) else None


def _by_name(text: str) -> langcodes.Language | None:
    """Look up `German`, `Deutsch`, `Brazilian Portuguese` or `Portuguese (Brazil)`."""
    name, _, detail = text.removesuffix(")").partition("(")
    code, variety = _code_of("language", name), _code_of("territory", detail) or _code_of("script", detail)
    tag = _code_of("language", text) or (code and variety and f"{code}-{variety}")
    return langcodes.get(tag) if tag else None


def _code_of(kind: str, name: str) -> str | None:
    for names_in in ("en", "und"):
        code = name_to_code(kind, name, names_in)
        # The library also answers for "German notes", by its first word: accept only a whole name.
        is_whole = code != name_to_code(kind, name.strip()[:-1], names_in)
        if code and (is_whole or code_to_names(code).get("en", "").casefold() == name.casefold()):
            return code
    return None


@cache
def _common_names() -> list[str]:
    codes = (first + second for first in "abcdefghijklmnopqrstuvwxyz" for second in "abcdefghijklmnopqrstuvwxyz")
    return [langcodes.get(code).language_name() for code in codes if langcodes.tag_is_valid(code)]


ENGLISH = Language("en", "Latn", written="en")
