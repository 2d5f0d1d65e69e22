"""The languages that the names of files and columns stand for."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import PurePath

from polygraft.core.languages import Language
from polygraft.data.rows import SOURCE, TARGET

ROLES = dict.fromkeys(["source", "src", "input", "original", "sentence1"], SOURCE)
ROLES |= dict.fromkeys(["target", "tgt", "trg", "output", "translation", "reference", "sentence2"], TARGET)
FILLER = {"text", "texts", "sentence", "sentences", "segment", "term", "string", *ROLES}
# Nearly any three letters are some language's code. These are taken for one only when the user asks for it.
EVERYDAY = {"txt", "dev", "val", "tst", "tok", "bpe", "spm", "raw", "all", "ref", "out", "log", "bak", "old", "new"}
EVERYDAY |= {"ids", "idx", "key", "url", "uid", "row", "num", "tag", "doc", "xml", "png", "bin", "pos", "len", *ROLES}


def is_wanted(language: Language, wanted: Collection[Language]) -> bool:
    return any(map(language.matches, wanted))


def is_plain(label: str, wanted: Collection[Language]) -> bool:
    """Whether a label is a language beyond doubt: one that was asked for, or any but a rare three-letter code."""
    language = Language.find(label)
    return language is not None and (len(language.code) == 2 or len(label) > 3 or is_wanted(language, wanted))


def _is_possible(label: str, wanted: Collection[Language]) -> bool:
    language = Language.find(label)
    return language is not None and (label.lower() not in EVERYDAY or is_wanted(language, wanted))


@lru_cache(maxsize=4096)
def column_label(heading: str, wanted: tuple[Language, ...]) -> str:
    """The language or role in `DE`, `German (de)`, `text_de` or `Source`; empty for any other heading."""
    heading = " ".join(heading.split()).strip(":*")
    if len(heading) > 60:
        return ""
    words = re.findall(r"[^\s_()\[\]:.-]+", heading)
    rest = [word for word in words if word.lower() not in FILLER]
    bracketed = re.fullmatch(r"(.+?) ?[(\[](.+)[)\]]", heading)
    restated = bracketed.groups()[::-1] if bracketed and Language.find(bracketed[1]) else ()
    for label in (heading, "-".join(rest), " ".join(rest), *restated):
        if _is_possible(label, wanted):
            return label
    return "" if rest else next((ROLES[word.lower()] for word in words if word.lower() in ROLES), "")


def file_label(path: PurePath, wanted: Collection[Language]) -> tuple[str, str] | None:
    """The language in `new.de`, `deu_Latn.dev`, `train_de.txt` or `de/train.txt`, and the path with `*` for it."""
    name, folder = path.name, path.parent
    parts = list(re.finditer(r"[^.]+", name))[::-1]
    endings = list(re.finditer(r"(?<=[-_ ])(?=([^.]+))", name))  # each tail of a part: `pt_BR`, then `BR`
    spans = [part.span() for part in parts] + [ending.span(1) for ending in endings]
    spans += [first.span() for first in [re.match(r"[^-_ .]+", name)] if first]
    found = [(name[a:b], str(folder / f"{name[:a]}*{name[b:]}")) for a, b in spans]
    found = [(label, pattern) for label, pattern in found if _is_possible(label, wanted)]
    found.sort(key=lambda each: (not is_plain(each[0], wanted), bool(pair_in(each[0]))))
    if not found and is_plain(folder.name, wanted):
        return folder.name, str(folder.parent / "*" / name)
    return found[0] if found else None


def pair_in(name: str) -> tuple[str, str] | None:
    """The two languages in a name such as `news.de-fr.tsv`."""
    for match in re.finditer(r"(?<![A-Za-z])(?=([a-z]{2,3})[-_2]([a-z]{2,3})(?![A-Za-z]))", name):
        if match[1] != match[2] and is_plain(match[1], ()) and is_plain(match[2], ()):
            return match[1], match[2]
    return None
