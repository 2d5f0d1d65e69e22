"""Turn a term list into pairs to learn from."""

import random

from polygraft.data.bitext import Bitext

SETTINGS_A_TERM = 6
SEARCHED = 50_000  # pairs of the bitext


def glossary_lesson(glossary: Bitext, bitext: Bitext) -> Bitext:
    """Each term alone, and in sentences: those of the bitext that render it so, or else any, with the term added.

    A term that is only ever seen alone is hardly ever used inside a sentence.
    """
    sample, rng = bitext.sample(SEARCHED, 0), random.Random(0)
    sentences = list(zip(sample.sources, sample.targets, strict=True))
    folded = [(source.casefold(), target.casefold()) for source, target in sentences]
    pairs = []
    for term, rendering in zip(glossary.sources, glossary.targets, strict=True):
        wanted = term.casefold(), rendering.casefold()
        found = [
            pair for pair, sides in zip(sentences, folded, strict=True) if all(map(str.__contains__, sides, wanted))
        ]
        carriers = rng.choices(sentences, k=SETTINGS_A_TERM)
        added = [(f"{source} ({term})", f"{target} ({rendering})") for source, target in carriers]
        pairs += [(term, rendering), *(found + added)[:SETTINGS_A_TERM]]
    return Bitext.of(glossary.direction, [pair[0] for pair in pairs], [pair[1] for pair in pairs])
