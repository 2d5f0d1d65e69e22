"""Which language a text is in.

py3langid decides: its probabilities are calibrated, and it copes with short text. It takes one text at a time, so
`_glance` first runs its model over the openings of thousands at once, and only close calls get the full look.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polygraft.core.languages import Language

DOUBT = 0.005  # below this probability, a text is confidently not in a language
MIN_BYTES = 10  # of words: a shorter text may be a name or a loan in any language
FIRST_GLANCE, SECOND_GLANCE = 40, 160  # bytes: the second is for texts that the first leaves in doubt
CLEARLY_NOT = 8.0  # a glance that gives these log-odds against a language needs no full look
SCALE = 16  # steps to a unit of log-probability, when weights are stored as bytes
MAX_CHARACTERS = 400  # more adds time and no certainty
# Languages that share so much that one sentence often cannot tell them apart.
ALIKE = [
    *("bs hr sr sl", "sr mk", "id ms", "da no nn", "xh zu", "st nso", "hi mr ne gom sa", "gl pt", "es ext an gl"),
    *("ar ary arz", "zh yue wuu", "el grc", "he hbo", "en pcm", "ht gcf gcr", "lv ltg", "ku sdh", "uz uzs"),
]
NO_LANGUAGE = "zxx"
SECOND_SCRIPTS = {("zh", "Hant"), ("sr", "Latn"), ("uz", "Cyrl")}
NOT_WORDS = re.compile(
    r"<[^<>]*>|\{[^{}]*\}|%(?:\(\w+\))?[-\d$.]*[a-zA-Z]|(?<![!-~])[!-~]*?(?:://|@|_|[a-z]\.[a-z]{2})[!-~]*|\d+"
)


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
    labels = _labels(language.code) | {NO_LANGUAGE}
    found = np.ones(len(texts))
    doubtful = {at: words_in(texts[at]) for at in np.flatnonzero(_glance(texts, labels, FIRST_GLANCE)).tolist()}
    doubtful = {at: words for at, words in doubtful.items() if len(words.encode()) >= MIN_BYTES}
    odds = _glance(list(doubtful.values()), labels, SECOND_GLANCE).tolist()
    for (at, words), against in zip(doubtful.items(), odds, strict=True):
        if 0 < against < CLEARLY_NOT:
            found[at] = sum(probability for label, probability in _model().rank(words) if label in labels)
        else:
            found[at] = math.exp(-against)
    return found


def language_of(texts: Sequence[str]) -> Language | None:
    """The one language that a column of texts is in, if that is clear."""
    texts = [words for text in texts if (words := words_in(text))]
    whole = " ".join(texts)[: 20 * MAX_CHARACTERS]
    label, probability = _model().classify(whole)
    found = Language.find(label) if probability > 0.9 and len(whole.encode()) > 6 * MIN_BYTES else None
    return found if found and np.median(_glance(texts, _labels(found.code), SECOND_GLANCE)) == 0 else None


def are_alike(one: Language, other: Language) -> bool:
    return one.code == other.code or one.code in map(_code, _labels(other.code))


def words_in(text: str) -> str:
    """A text without its markup, placeholders, addresses and numbers, which are in no language."""
    return " ".join(NOT_WORDS.sub(" ", text[:MAX_CHARACTERS]).split())


def _glance(texts: Sequence[str], labels: frozenset[str], size: int) -> NDArray[np.float64]:
    """Roughly the log-odds against `labels` in the first `size` bytes of each text: 0 if one of them is likeliest."""
    moves, row_of, weights = _automaton()
    openings = np.array([text[:size].encode(errors="ignore") for text in texts], f"S{size}")
    sizes = np.strings.str_len(openings)
    states = np.zeros(len(texts), np.intp)
    scores = np.zeros((len(texts), weights.shape[1]), np.uint16)
    for column in openings.view(np.uint8).reshape(-1, size).T[: sizes.max(initial=0)]:
        states = moves.take(row_of.take(states) + column)
        scores += weights.take(states, axis=0)
    behind = scores.max(axis=1) - scores[:, [label in labels for label in _model().nb_classes]].max(axis=1)
    return behind * (math.log(2) / SCALE) / np.sqrt(sizes + 1)  # py3langid's weight for an n-gram, and its temperature


@cache
def _automaton() -> tuple[NDArray[np.uint32], NDArray[np.intp], NDArray[np.uint8]]:
    """The model's automaton over bytes, and for each state the weight that its n-gram gives each label, as bytes."""
    model = _model()
    weights = np.zeros((len(model.nb_ptc) + 1, len(model.nb_classes)), np.uint8)  # the last row is for no n-gram
    weights[:-1] = ((model.nb_ptc.astype(np.float32) - model.nb_ptc.min()) * SCALE).clip(0, 255)
    return np.asarray(model.tk_nextmove), np.asarray(model.tk_row, np.intp) * 256, weights[model.tk_output]


@cache
def _labels(code: str) -> frozenset[str]:
    """The model's labels for a language and for those that are very like it."""
    groups = [set(map(_code, group.split())) for group in ALIKE]
    codes = {code}.union(*(group for group in groups if code in group))
    return frozenset(label for label in _model().labels if _code(label) in codes)


@cache
def _code(label: str) -> str:
    language = Language.find(label)
    return language.code if language else ""


@cache
def _model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
