"""Translate ids or text in sorted batches, with a cap on length and a guard against repetition loops."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction
from polygraft.models import cards
from polygraft.models.conversion import cached_conversion, convert
from polygraft.models.engines import CTranslate2Engine, EagerEngine, Engine, Rows, Search
from polygraft.models.families import Family
from polygraft.models.loading import load, load_family
from polygraft.models.model import Model

log = logging.getLogger("polygraft")

SHORTEST = 32  # tokens that a source counts for in a batch
# Labels allowed per source token. Few rows need the second, so only those that do pay for it.
USUAL_RATIO, GENEROUS_RATIO, SPARE_LABELS = 2, 8, 16
LOOP_REPEATS, LOOP_LABELS, LONGEST_PERIOD = 3, 12, 24


class Decoder:
    def __init__(self, family: Family, engine: Engine) -> None:
        self.family, self._engine = family, engine

    def generate(
        self,
        sources: Rows,
        prefixes: Rows,
        *,
        beam: int = 1,
        temperature: float | None = None,
        top_k: int = 0,
        seed: int = 0,
    ) -> Rows:
        """Labels for each source, laid out as by `encode_targets`. A row that was cut off at the cap has no EOS."""
        return self._generate(sources, prefixes, _search(beam, temperature, top_k, seed))

    def translate(
        self,
        texts: Sequence[str],
        direction: Direction,
        *,
        beam: int = 1,
        temperature: float | None = None,
        top_k: int = 0,
        seed: int = 0,
        retry: bool = True,
    ) -> list[str]:
        """One translation per text. A text with more tokens than the model has positions goes in parts."""
        search, prefix = _search(beam, temperature, top_k, seed), self.family.prefix(direction)
        # The vocabulary was grown to spell the bitext of an added language, so `<unk>` is never right there.
        is_added = any(language.matches(added) for language in direction for added in self.family.added.values())
        search = replace(search, ban_unknown=is_added, direction=direction)
        encoded = self.family.encode_sources(texts, direction)
        parts = [self._fitting(text, ids, direction) for text, ids in zip(texts, encoded, strict=True)]
        sources = [ids for rows in parts for ids in rows]
        labels = self._generate(sources, [prefix] * len(sources), search)
        if retry:
            self._retry(sources, labels, direction, search)
        translations = iter(self.family.decode(labels))
        return [" ".join(next(translations) for _ in rows) for rows in parts]

    def _fitting(self, text: str, ids: list[int], direction: Direction) -> Rows:
        if len(ids) <= self.family.max_length or len(text) < 2:
            return [ids]
        middle = text.rfind(" ", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
        halves = [text[:middle].strip(), text[middle:].strip()]
        encoded = zip(halves, self.family.encode_sources(halves, direction), strict=True)
        return [row for half, half_ids in encoded for row in self._fitting(half, half_ids, direction)]

    def _retry(self, sources: Rows, labels: Rows, direction: Direction, search: Search) -> None:
        """Replace the labels that ran away by those of a search that may not repeat itself."""
        failed = [row for row, ids in enumerate(labels) if self._ran_away(sources[row], ids)]
        guarded = replace(search, repetition_penalty=1.2, no_repeat_ngram_size=4)
        again = self._generate([sources[row] for row in failed], [self.family.prefix(direction)] * len(failed), guarded)
        for row, ids in zip(failed, again, strict=True):
            labels[row] = ids
        if still := [row for row in failed if self._ran_away(sources[row], labels[row])]:
            example = self.family.decode([sources[still[0]]])[0][:80]
            log.warning(
                "%s: %d translations repeat themselves or were cut off, as for: %s", direction, len(still), example
            )

    def _ran_away(self, source: list[int], labels: list[int]) -> bool:
        return labels[-1:] != [self.family.eos] or (loops(labels) and not loops(source))

    def _generate(self, sources: Rows, prefixes: Rows, search: Search) -> Rows:
        if not sources:
            return []
        longest, limit = max(map(len, sources)), self.family.position_limit
        if limit and longest > limit:
            raise InputError(f"A source has {longest} tokens, and this model reads {limit}. Split it into sentences.")
        labels: dict[int, list[int]] = {}
        pending, tokens = list(range(len(sources))), cards.batch_tokens(self.family, self._engine.device)
        with self._engine.searching(search):
            for ratio in (USUAL_RATIO, GENEROUS_RATIO):
                for rows in _batches(pending, sources, tokens // search.beam):
                    caps = [self._cap(sources[row], ratio) for row in rows]
                    batch = [sources[row] for row in rows], [prefixes[row] for row in rows]
                    found = self._engine.run(*batch, search, max(caps))
                    labels |= {row: ids[:cap] for row, ids, cap in zip(rows, found, caps, strict=True)}
                pending = [row for row in pending if labels[row][-1:] != [self.family.eos] and not loops(labels[row])]
        return [labels[row] for row in range(len(sources))]

    def _cap(self, source: list[int], ratio: int) -> int:
        cap = ratio * len(source) + SPARE_LABELS
        return min(cap, self.family.position_limit or max(self.family.max_length, USUAL_RATIO * len(source)))


def decoder_for(name: str | Path, *, exact: bool = True) -> Decoder:
    """CTranslate2 on a checkpoint, converted once and cached. `exact` is float32; otherwise int8, which is faster.

    On a card that CTranslate2 cannot use, transformers decodes, and bfloat16 stands in for int8.
    """
    family, quantization = load_family(name), "float32" if exact else "int8"
    if (card := cards.current()) and not cards.suits_ctranslate2():
        return Decoder(family, EagerEngine(lambda: _on_card(load(name), card, exact)))
    return Decoder(family, CTranslate2Engine(family, lambda: cached_conversion(name, quantization), exact))


def decoder_of(model: Model, *, exact: bool = True) -> Decoder:
    """The same, on the weights as they are now. Later training does not change it."""
    if (card := cards.current()) and not cards.suits_ctranslate2():
        return eager_decoder(_on_card(model, card, exact))
    scratch = TemporaryDirectory(prefix="polygraft-")  # removed with the decoder
    convert(model, Path(scratch.name))
    return Decoder(model.family, CTranslate2Engine(model.family, lambda: Path(scratch.name), exact))


def eager_decoder(model: Model) -> Decoder:
    """The live network, with whatever is attached to it."""
    return Decoder(model.family, EagerEngine(lambda: model))


def _on_card(model: Model, card: torch.device, exact: bool) -> Model:
    model.require_stock()
    halved = not exact and torch.cuda.is_bf16_supported(including_emulation=False)
    return model.copied_to(card, torch.bfloat16 if halved else None)


def loops(ids: Sequence[int]) -> bool:
    """Whether some phrase follows itself often enough, and for long enough, to be a repetition loop."""
    if len(ids) - len(set(ids)) < LOOP_LABELS * (LOOP_REPEATS - 1) // LOOP_REPEATS:
        return False
    for period in range(1, min(LONGEST_PERIOD, len(ids) // LOOP_REPEATS) + 1):
        run = period
        for earlier, later in zip(ids, ids[period:], strict=False):
            run = run + 1 if earlier == later else period
            if run >= max(LOOP_LABELS, LOOP_REPEATS * period):
                return True
    return False


def _search(beam: int, temperature: float | None, top_k: int, seed: int) -> Search:
    if beam < 1:
        raise InputError(f"The beam size is {beam}. Give 1 or more.")
    if temperature is not None and (temperature < 0 or beam > 1):
        raise InputError(
            f"Cannot sample at temperature {temperature} with {beam} beams. Use a positive one and 1 beam."
        )
    return Search(beam, temperature, top_k, seed)


def _batches(rows: list[int], sources: Rows, tokens: int) -> Iterator[list[int]]:
    ordered = sorted(rows, key=lambda row: -len(sources[row]))
    start = 0
    while start < len(ordered):
        size = max(1, tokens // max(SHORTEST, len(sources[ordered[start]])))
        yield ordered[start : start + size]
        start += size
