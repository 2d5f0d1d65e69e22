"""Stream the units of an XML file, and take the text out of their inline markup."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from lxml import etree

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.files import File
from polygraft.data.rows import NotParallelText

MAX_INLINE_DEPTH = 100
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
CODES = {"bpt", "ept", "ph", "it", "ut", "x", "bx", "ex", "sc", "ec"}  # native formatting, dropped with its content

Element: TypeAlias = etree._Element


def tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def root_tag(file: File) -> str:
    with file.open() as stream:
        return tag(next(_parse(file, stream, events=("start",))))


def units(file: File, root: str, *tags: str) -> Iterator[Element]:
    """The elements with these tags, each whole and with its ancestors. What came before it is freed."""
    if (found := root_tag(file)) != root:
        raise NotParallelText(f"{file.name} opens with <{found}>, not <{root}>. Export it as TMX or XLIFF.")
    with file.open() as stream:
        for unit in _parse(file, stream, tag=[f"{{*}}{name}" for name in tags]):
            yield unit
            unit.clear()
            for element in (unit, *unit.iterancestors()):
                while element.getprevious() is not None and (parent := element.getparent()) is not None:
                    del parent[0]


def _parse(file: File, stream: object, **selection: object) -> Iterator[Element]:
    # huge_tree admits the source document that Trados embeds; the parser still bounds depth and entity expansion.
    safely = {"resolve_entities": "internal", "load_dtd": False, "no_network": True, "huge_tree": True}
    try:
        for _, element in etree.iterparse(stream, remove_comments=True, remove_pis=True, **safely, **selection):
            yield element
    except etree.XMLSyntaxError as error:
        place = f"{file.name}, line {max(error.lineno or 1, 1)}"
        cause = re.sub(r"\s*, line \d+(, column \d+)$", r"\1", error.msg)
        raise InputError(f"{place} is not well-formed XML: {cause}. Repair it, or export it again.") from error


def text(file: File, element: Element | None, depth: int = 0) -> str:
    """The text of a segment, without inline codes and without what a reviewer's tracked change deleted."""
    if element is None:
        return ""
    if depth > MAX_INLINE_DEPTH:
        place = f"{file.name}, line {element.sourceline}"
        raise InputError(f"{place} nests inline tags over {MAX_INLINE_DEPTH} deep. Export it without formatting.")
    parts = [element.text or ""]
    for child in element:
        if tag(child) not in CODES and not _is_deleted(child):
            parts.append(text(file, child, depth + 1))
        parts.append(child.tail or "")
    return "".join(parts)


def _is_deleted(element: Element) -> bool:
    return element.get("mtype") == "x-sdl-deleted" or element.get("{MQXliff}tctype") == "del"


def language_label(written: str) -> str:
    """A language attribute, less any ending that is no region or script, as in Trados's `DA-01`."""
    while "-" in written and not Language.find(written):
        written = written.rpartition("-")[0]
    return written
