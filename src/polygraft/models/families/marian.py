"""Marian (OPUS-MT). Source: `>>fra<< text </s>`, with no tag if there is one target. Labels: `text </s>`."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

import langcodes
from torch import nn

from polygraft.core.languages import Direction, Language
from polygraft.models.families.base import Family, Side, by_label
from polygraft.models.subwords import SentencePieceSubwords, Subwords


class Marian(Family):
    name = "Marian"
    tag_format = ">>{}<<"
    label_pattern = r"\w+"
    ctranslate2_settings: ClassVar[dict[str, Any]] = {"normalize_before": False, "normalize_embedding": False}

    def offered(self, side: Side) -> dict[str, Language]:
        return self._offered[side]

    def accepts(self, language: Language, side: Side) -> bool:
        """A model named for a group, such as `mul` or `ROMANCE`, does not list all that it reads."""
        is_open = not self._named(side) and (side == "source" or not self._has_published_tags)
        return is_open or super().accepts(language, side)

    def new_tag(self, language: Language) -> str | None:
        return None if language.choose(self.offered("target"), "this Marian model") else super().new_tag(language)

    @cached_property
    def subwords(self) -> dict[Side, Subwords]:
        return {
            "source": SentencePieceSubwords("source.spm", self.tokenizer.spm_source, self.ids, self.unk),
            "target": SentencePieceSubwords("target.spm", self.tokenizer.spm_target, self.ids, self.unk),
        }

    def fixed_parameters(self, network: Any) -> list[nn.Parameter]:
        """The sinusoids are parameters, but no checkpoint holds them."""
        return [stack.embed_positions.weight for stack in (network.get_encoder(), network.get_decoder())]

    @property
    def frozen_rows(self) -> list[int]:
        """The decoder starts from the row of `<pad>`, which other runtimes take to be zero."""
        return [self.pad]

    @cached_property
    def _offered(self) -> dict[Side, dict[str, Language]]:
        untagged = {} if self._has_published_tags else self._named("target")
        targets = untagged | self.tagged
        listed = self.card.get("language")
        in_card = by_label(map(str, listed)) if isinstance(listed, list) else {}
        others = {label: other for label, other in in_card.items() if other not in untagged.values()}
        sources = self._named("source") or _single_languages(others)
        added = {label: other for label, other in self.added.items() if other not in sources.values()}
        return {"source": sources | added, "target": targets}

    @cached_property
    def _has_published_tags(self) -> bool:
        return any(language not in self.added.values() for language in self.tagged.values())

    def _named(self, side: Side) -> dict[str, Language]:
        """The languages that the tokenizer's settings name for one side."""
        named = self.tokenizer.source_lang if side == "source" else self.tokenizer.target_lang
        return _single_languages(by_label(code for code in re.split("[+ ,]", named or "") if code.islower()))

    def _possible_tags(self) -> Iterable[str]:
        return self.tokenizer.supported_language_codes

    def _label_for(self, language: Language) -> str:
        code, *varieties = str(language).split("-")
        return "_".join([langcodes.Language.make(code).to_alpha3(), *varieties])

    def _opening(self, direction: Direction) -> list[int]:
        label = direction.target.choose(self.offered("target"), "this Marian model")
        return [self.ids[self.tag_format.format(label)]] if label in self.tagged else []

    def _prefix(self, direction: Direction) -> list[int]:
        return []


def _single_languages(named: dict[str, Language]) -> dict[str, Language]:
    """Leave out the codes of groups, such as `roa`, the Romance languages."""
    return {label: language for label, language in named.items() if "languages" not in language.name.lower()}
