"""Translation memories in TMX 1.1 to 1.4b."""

from collections.abc import Iterator

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.data.files import File
from polygraft.data.formats import markup
from polygraft.data.rows import Layout, Row


def rows(file: File, wanted: tuple[Language, ...]) -> Iterator[Row]:
    where = f"{file.name}, line"
    for unit in markup.units(file, "tmx", "tu"):
        texts: dict[str, list[str]] = {}
        for variant in unit.iterchildren("{*}tuv"):
            texts.setdefault(_label(file, variant), []).append(markup.text(file, variant.find("{*}seg")))
        layout = Layout(where, tuple(texts))
        for at in range(max(map(len, texts.values()), default=0)):  # a language may have alternative translations
            yield Row(layout, unit.sourceline, [each[min(at, len(each) - 1)] for each in texts.values()])


def _label(file: File, variant: markup.Element) -> str:
    if label := variant.get(markup.XML_LANG) or variant.get("lang"):  # the second is TMX 1.1's
        return markup.language_label(label)
    raise InputError(f"{file.name}, line {variant.sourceline} has a <tuv> with no xml:lang. Add its language.")
