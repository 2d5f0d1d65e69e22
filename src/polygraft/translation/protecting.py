"""Carry placeholders, markup and numbers through any model, with as little interference as it needs."""

from polygraft.core.placeholders import missing
from polygraft.translation.masks import STYLES, Masked
from polygraft.translation.repair import complete, mend
from polygraft.translation.segments import Translate


def translate_intact(sources: list[str], translate: Translate) -> list[str]:
    """Translate sentences as they are. Mend near misses, retry what is still broken under masks, put back the rest."""
    best = [mend(*pair) for pair in zip(sources, translate(sources), strict=True)]
    for style in STYLES:
        retries = {row: Masked.of(source, style) for row, source in enumerate(sources) if missing(source, best[row])}
        attempts = translate([masked.text for masked in retries.values()])
        for (row, masked), attempt in zip(retries.items(), attempts, strict=True):
            # A tie goes to the masked attempt, which has no remains of a broken placeholder in it.
            best[row] = min(masked.restore(attempt), best[row], key=lambda text: len(missing(sources[row], text)))
    return [complete(*pair) for pair in zip(sources, best, strict=True)]
