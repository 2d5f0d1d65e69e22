"""Gettext catalogs, streamed. A plural entry gives one row: `msgid` with `msgstr[0]`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data import identify
from polygraft.data.files import File
from polygraft.data.labelling import SAMPLE_ROWS
from polygraft.data.rows import TARGET, Layout, Reason, Row

STRING = r'"((?:[^"\\]|\\.)*+)"'
STATEMENT = re.compile(rf"(msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?|domain)?\s*((?:{STRING}\s*)*+)(?:#.*)?")
ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+)|\\(.)")
CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "v": "\v", "a": "", "b": ""}
SCRIPTS = {"latin": "-Latn", "cyrillic": "-Cyrl"}  # as in sr@latin


@dataclass
class Entry:
    line: int = 0
    fuzzy: bool = False
    strings: dict[str, list[str]] = field(default_factory=dict)

    def text(self, *keywords: str) -> str:
        return "".join(piece for keyword in keywords for piece in self.strings.get(keyword, ()))

    @property
    def is_whole(self) -> bool:
        return "msgid" in self.strings and ("msgstr" in self.strings or "msgstr[0]" in self.strings)


def rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    entries = _entries(file, _charset(file))
    head = list(islice(entries, SAMPLE_ROWS))
    header = next((entry.text("msgstr") for entry in head if not entry.text("msgid")), "")
    source = _language(header, "X-Source-Language") or str(
        identify.language_of([e.text("msgid") for e in head]) or "en"
    )
    target = _language(header, "Language") or _locale(file.plain.parent.parent.name, file) or TARGET
    layout = Layout(f"{file.name}, line", (source, target))
    for entry in chain(head, entries):
        if message := entry.text("msgid"):
            flaw = Reason.UNFINISHED_TRANSLATION if entry.fuzzy else Reason.NONE
            yield Row(layout, entry.line, (message, entry.text("msgstr", "msgstr[0]")), flaw)


def _language(header: str, name: str) -> str:
    match = re.search(rf"^{name}: *(\S+)", header, re.MULTILINE | re.IGNORECASE)
    return _tag(match[1]) if match else ""


def _locale(folder: str, file: File) -> str:
    return _tag(folder) if file.plain.parent.name == "LC_MESSAGES" else ""


def _tag(locale: str) -> str:
    """A locale such as `sr_RS.UTF-8@latin` as a language tag, or nothing if it is none."""
    name, _, variant = locale.partition("@")
    name = name.partition(".")[0]
    if script := SCRIPTS.get(variant):
        name = re.sub(r"^[a-z]+", rf"\g<0>{script}", name)
    return name if Language.find(name) else ""


def _charset(file: File) -> str:
    """The encoding that the header declares."""
    messages = 0
    for number, line in enumerate(file.lines("latin-1"), 1):
        messages += line.startswith("msgid")
        if messages > 1:
            break
        if not line.startswith("#") and (match := re.search(r"charset=(?!CHARSET)([\w.:-]+)", line)):
            try:
                "".encode(match[1])
            except LookupError as error:
                raise InputError(f"{file.name}, line {number}: unknown charset {match[1]}. Use UTF-8.") from error
            return match[1]
    return "utf-8"


def _entries(file: File, charset: str) -> Iterator[Entry]:
    entry, keyword, fuzzy = Entry(), "", False
    for number, line in enumerate(map(str.strip, file.lines(charset)), 1):
        if not line or line.startswith("#"):
            is_flag = line.startswith(("#,", "#=")) and "fuzzy" in re.split(r"[\s,=]+", line)
            fuzzy = (fuzzy or is_flag) and not line.startswith("#~")  # an obsolete entry takes its flags with it
            continue
        match = STATEMENT.fullmatch(line)
        if match and match[1] in ("msgctxt", "msgid") and entry.is_whole:
            yield entry
            entry = Entry()
        if not match or not (match[1] or keyword) or match[1] in entry.strings:
            raise InputError(f"{file.name}, line {number} is not valid PO: {line[:60]!r}. Check it with `msgfmt -c`.")
        keyword = match[1] or keyword
        if match[1] == "msgid":
            entry.line, entry.fuzzy, fuzzy = number, fuzzy, False
        entry.strings.setdefault(keyword, []).extend(_unescape(each, charset) for each in re.findall(STRING, match[2]))
    if entry.is_whole:
        yield entry
    elif entry.strings:
        raise InputError(f"{file.name}, line {number}: the last entry has no msgstr. Check that it was copied whole.")


def _unescape(string: str, charset: str) -> str:
    def resolve(escape: re.Match[str]) -> str:
        if escape[2]:
            return CONTROLS.get(escape[2], escape[2])
        numbers = (int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in escape[1].split("\\")[1:])
        return bytes(number & 0xFF for number in numbers).decode(charset, "replace")

    return ESCAPE.sub(resolve, string)
