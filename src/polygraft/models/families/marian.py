"""Marian (OPUS-MT). Source: `>>fra<< text </s>`, with no tag if there is one target. Labels: `text </s>`."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

import langcodes
from torch import nn

from polygraft.core.languages import Direction, Language
from polygraft.models.checkpoint import editing
from polygraft.models.families.base import Family, Side, by_label
from polygraft.models.subwords import SentencePieceSubwords, Subwords

LISTED_LANGUAGES = "polygraft_listed_languages"  # a key of config.json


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

    @cached_property
    def subwords(self) -> dict[Side, Subwords]:
        return {
            "source": SentencePieceSubwords("source.spm", self.tokenizer.spm_source, self.ids, self.unk),
            "target": SentencePieceSubwords("target.spm", self.tokenizer.spm_target, self.ids, self.unk),
        }

    def add_tags(self, tokenizer: Any, tags: list[str]) -> None:
        """Marian's tags are ordinary entries of vocab.json."""

    def register(self, tokens: list[str], files: dict[str, bytes], config: Any) -> None:
        """CTranslate2's converter takes the last row to be `<pad>`, so that alone moves, behind the new tokens."""
        last, pad_token = max(self.ids.values()), self.tokens[self.pad]
        moves = self.pad == last
        with editing(files, "vocab.json") as ids:
            ids |= {token: index for index, token in enumerate(tokens, last if moves else last + 1)}
            ids[pad_token] = pad = self.pad + moves * len(tokens)
        files.pop("added_tokens.json", None)
        with editing(files, "tokenizer_config.json") as settings:
            settings["added_tokens_decoder"][str(pad)] = settings["added_tokens_decoder"].pop(str(self.pad))
        config.pad_token_id, config.decoder_vocab_size = pad, config.vocab_size
        config.decoder_start_token_id = pad if self.start == self.pad else self.start

    def prepare(self, network: Any) -> None:
        """Keep generation in step with `<pad>`, and note the sources that only the model card lists."""
        super().prepare(network)
        defaults = network.generation_config
        if defaults.pad_token_id != self.pad:
            banned = [ids for ids in defaults.bad_words_ids or [] if ids != [defaults.pad_token_id]]
            defaults.bad_words_ids = [*banned, [self.pad]]
            defaults.pad_token_id, defaults.decoder_start_token_id = self.pad, self.start
        if not self._named("source"):
            network.config.update({LISTED_LANGUAGES: self._listed})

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
        others = {label: other for label, other in by_label(self._listed).items() if other not in untagged.values()}
        sources = self._named("source") or _single_languages(others)
        added = {label: other for label, other in self.added.items() if other not in sources.values()}
        return {"source": sources | added, "target": targets}

    @property
    def _listed(self) -> list[str]:
        listed = getattr(self.config, LISTED_LANGUAGES, None) or self.card.get("language")
        return [str(code or "no") for code in listed] if isinstance(listed, list) else []  # YAML reads `no` as false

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
