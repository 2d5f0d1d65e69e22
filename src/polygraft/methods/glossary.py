"""Turn a term list into pairs to learn from."""

import random
from collections.abc import Callable
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from polygraft.data.bitext import Bitext

SETTINGS_A_TERM = 6
SEARCHED = 20_000  # pairs of the bitext


def glossary_lesson(glossary: Bitext, bitext: Bitext) -> Bitext:
    """Each term alone, and in sentences: those of the bitext that render it so, or else any, with the term added."""
    sample, rng = bitext.sample(SEARCHED, 0), random.Random(0)
    sentences = list(zip(sample.sources, sample.targets, strict=True))
    rows_with = _finder(sample.sources)
    pairs = []
    for term, rendering in zip(glossary.sources, glossary.targets, strict=True):
        found = (sentences[row] for row in rows_with(term) if rendering.casefold() in sentences[row][1].casefold())
        carriers = rng.choices(sentences, k=SETTINGS_A_TERM)
        added = [(f"{source} ({term})", f"{target} ({rendering})") for source, target in carriers]
        pairs += [(term, rendering), *[*islice(found, SETTINGS_A_TERM), *added][:SETTINGS_A_TERM]]
    return Bitext.of(glossary.direction, [pair[0] for pair in pairs], [pair[1] for pair in pairs])


def _finder(texts: list[str]) -> Callable[[str], list[int]]:
    folded = pa.array([text.casefold() for text in texts])
    return lambda term: pc.indices_nonzero(pc.match_substring(folded, term.casefold())).to_pylist()
