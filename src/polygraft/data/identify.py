"""Which language a text is in.

py3langid decides, since its probabilities are calibrated and it copes with short text. CLD2 is seven times as fast,
so it goes first: a text that it finds to be in the expected language needs no second opinion.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pycld2
from numpy.typing import NDArray

from polygraft.core.languages import Language

DOUBT = 0.005  # below this probability, a text is confidently not in a language
MIN_BYTES = 15  # of words: a shorter text may be a name or a loan in any language
MAX_CHARACTERS = 400  # more adds time and no certainty
# Languages that share so much that one sentence often cannot tell them apart.
ALIKE = [
    *("bs hr sr sl", "sr mk", "id ms", "da no nn", "xh zu", "st nso", "hi mr ne gom sa", "gl pt", "es ext an gl"),
    *("ar ary arz", "zh yue wuu", "el grc", "he hbo", "en pcm", "ht gcf gcr", "lv ltg", "ku sdh", "uz uzs"),
]
SECOND_SCRIPTS = {("zh", "Hant"), ("sr", "Latn"), ("uz", "Cyrl")}
NOT_WORDS = re.compile(r"<[^<>]*>|\{[^{}]*\}|%\(\w+\)\w|(?<!\S)\S*?(?:://|@|www\.|_)\S*|\d+")


def knows(language: Language) -> bool:
    """Whether the identifier has learnt this language, in this script."""
    usual = Language.find(language.code)
    in_script = usual and (usual.script == language.script or (language.code, language.script) in SECOND_SCRIPTS)
    return bool(in_script) and language.code in map(_code, _model().labels)


def is_other_language(texts: Sequence[str], language: Language) -> list[bool]:
    """For each text, whether it is confidently not in `language`."""
    return (likelihoods(texts, language) < DOUBT).tolist()


def likelihoods(texts: Sequence[str], language: Language) -> NDArray[np.float64]:
    """The probability that each text is in `language` or one very like it; 1 where there is no telling."""
    if not knows(language):
        return np.ones(len(texts))
    alike = _alike(language.code)
    return np.array([1.0 if _quick_guess(text) in alike else _likelihood(text, alike) for text in texts])


def language_of(texts: Sequence[str]) -> Language | None:
    """The one language that a column of texts is in, if that is clear."""
    words = " ".join(words_in(text) for text in texts[:100])
    label, probability = _model().classify(words)
    found = Language.find(label) if probability > 0.9 and len(words.encode()) > 4 * MIN_BYTES else None
    return found if found and _quick_guess(words) in _alike(found.code) else None


def are_alike(one: Language, other: Language) -> bool:
    return one.code in _alike(other.code)


def _quick_guess(text: str) -> str:
    try:
        return _code(pycld2.detect(text[:MAX_CHARACTERS], True, bestEffort=True)[2][0][1])
    except pycld2.error:  # it refuses control characters
        return ""


def _likelihood(text: str, alike: frozenset[str]) -> float:
    words = words_in(text)
    if len(words.encode()) < MIN_BYTES:
        return 1.0
    labels = _labels(alike)
    return sum(probability for label, probability in _model().rank(words) if label in labels)


def words_in(text: str) -> str:
    """A text without its markup, placeholders, addresses and numbers, which are in no language."""
    return " ".join(NOT_WORDS.sub(" ", text[:MAX_CHARACTERS]).split())


@cache
def _alike(code: str) -> frozenset[str]:
    groups = [set(map(_code, group.split())) for group in ALIKE]
    return frozenset({code}.union(*(group for group in groups if code in group)))


@cache
def _labels(alike: frozenset[str]) -> frozenset[str]:
    """The model's labels for these languages, and its label for text in none."""
    return frozenset(label for label in _model().labels if _code(label) in alike) | {"zxx"}


@cache
def _code(label: str) -> str:
    language = Language.find(label)
    return language.code if language else ""


@cache
def _model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
