"""XLIFF 1.2 and 2.x, with Trados's SDLXLIFF and memoQ's MQXLIFF: one row per segment."""

from collections.abc import Iterator

from polygraft.core.languages import Language
from polygraft.data.files import File
from polygraft.data.formats import markup
from polygraft.data.formats.markup import Element
from polygraft.data.rows import SOURCE, TARGET, Layout, Reason, Row

UNFINISHED = {"new", "needs-translation", "initial"}

Segment = tuple[Element | None, Element | None, str | None]  # source, target, state


def rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    for unit in markup.units(file, "xliff", "trans-unit", "unit"):
        if _inherited(unit, "translate") == "no" or unit.get("restype") == "x-gettext-domain-header":
            continue
        layout = Layout(f"{file.name}, line", _labels(unit))
        for source, target, state in _segments_2(unit) if markup.tag(unit) == "unit" else _segments_1(unit):
            texts = markup.text(file, source), markup.text(file, target)
            flaw = Reason.UNFINISHED_TRANSLATION if state in UNFINISHED else Reason.NONE
            yield Row(layout, (unit if source is None else source).sourceline, texts, flaw)


def _inherited(unit: Element, *attributes: str) -> str:
    elements = (unit, *unit.iterancestors())
    return next((value for element in elements for name in attributes if (value := element.get(name))), "")


def _labels(unit: Element) -> tuple[str, str]:
    source = markup.language_label(_inherited(unit, "source-language", "srcLang"))
    target = _inherited(unit, "target-language", "trgLang")
    if not target and (element := unit.find("{*}target")) is not None:
        target = element.get(markup.XML_LANG, "")
    target = markup.language_label(target)
    is_stated = Language.find(target) not in (None, Language.find(source))  # a copied template repeats the source's
    return source if Language.find(source) else SOURCE, target if is_stated else TARGET


def _segments_1(unit: Element) -> Iterator[Segment]:
    """The marked segments, matched by their ids, or the whole unit if only one side is segmented."""
    target = unit.find("{*}target")
    state = None if target is None else target.get("state")
    sources, targets = _marked(unit.find("{*}seg-source")), _marked(target)
    if sources and targets:
        yield from ((source, targets.get(key), state) for key, source in sources.items())
    else:
        yield unit.find("{*}source"), target, state


def _marked(side: Element | None) -> dict[str | int, Element]:
    marks = [] if side is None else [mark for mark in side.iter("{*}mrk") if mark.get("mtype") == "seg"]
    return {mark.get("mid", at): mark for at, mark in enumerate(marks)}


def _segments_2(unit: Element) -> Iterator[Segment]:
    for segment in unit.iterchildren("{*}segment"):
        yield segment.find("{*}source"), segment.find("{*}target"), segment.get("state")
