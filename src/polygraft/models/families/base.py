"""What every family offers. The defaults describe the BART line, whose sentences start with their language's tag."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

from torch import Tensor, nn

from polygraft.core.errors import InputError, suggest
from polygraft.core.languages import Direction, Language
from polygraft.models.subwords import SPACE, JsonSubwords, Subwords

Stack = Literal["encoder", "decoder"]
STACKS: tuple[Stack, ...] = ("encoder", "decoder")
Side = Literal["source", "target"]
ADDED_LANGUAGES = "polygraft_added_languages"  # a key of config.json


@dataclass(frozen=True)
class FeedForward:
    """A layer's `output(activation(inputs[0](x)) * inputs[1](x))`, where only a gated one has the second input."""

    inputs: list[nn.Linear]
    output: nn.Linear
    activation: Callable[[Tensor], Tensor]


class SelfAttention(NamedTuple):
    module: Any
    keys: nn.Linear
    values: nn.Linear


class Family:
    """A checkpoint's tokenizer and configuration, and the conventions that go with them. It never changes."""

    name: ClassVar[str]
    allows_fp16: ClassVar[bool] = True
    tag_format: ClassVar[str] = "{}"  # how a label such as `de` is written as a token
    label_pattern: ClassVar[str]
    ctranslate2_loader: ClassVar[str] = "BartLoader"
    ctranslate2_settings: ClassVar[dict[str, Any]] = {}  # what that loader expects to find in the configuration

    def __init__(self, tokenizer: Any, config: Any, files: dict[str, bytes], card: dict[str, Any]) -> None:
        self.tokenizer, self.config, self.files, self.card = tokenizer, config, files, card
        self.ids = self._read_ids()
        self.pad: int = config.pad_token_id
        self.eos: int = tokenizer.eos_token_id
        self.unk: int = tokenizer.unk_token_id
        start = getattr(config, "decoder_start_token_id", None)
        self.start: int = self.pad if start is None else start
        self.position_limit: int | None = getattr(config, "max_position_embeddings", None)
        self.max_length: int = self.position_limit or 512

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @property
    def licence(self) -> str | None:
        stated = self.card.get("license")
        return (", ".join(map(str, stated)) if isinstance(stated, list) else str(stated)) if stated else None

    # Languages

    @cached_property
    def tagged(self) -> dict[str, Language]:
        """The languages that have a tag in the vocabulary, by label."""
        pattern = re.compile(self.tag_format.format(f"({self.label_pattern})"))
        labels = (match[1] for token in self._possible_tags() if (match := pattern.fullmatch(token)))
        return {label: replace(found, written=label) for label in labels if (found := self._language_of(label))}

    @cached_property
    def added(self) -> dict[str, Language]:
        """The languages that earlier adaptations added."""
        return by_label(getattr(self.config, ADDED_LANGUAGES, []))

    @property
    def sources(self) -> list[Language]:
        return list(dict.fromkeys(self.offered("source").values()))

    @property
    def targets(self) -> list[Language]:
        return list(dict.fromkeys(self.offered("target").values()))

    def offered(self, side: Side) -> dict[str, Language]:
        return self.tagged

    def accepts(self, language: Language, side: Side) -> bool:
        return language.choose(self.offered(side), f"this {self.name} model") is not None

    def supports(self, direction: Direction) -> bool:
        try:
            return self.accepts(direction.source, "source") and self.accepts(direction.target, "target")
        except InputError:  # an ambiguous name
            return False

    def check(self, direction: Direction) -> None:
        self._require(direction.source, "source")
        self._require(direction.target, "target")

    def tag(self, language: Language) -> int | None:
        label = language.choose(self.tagged, f"this {self.name} model")
        return None if label is None else self.ids[self.tag_format.format(label)]

    def new_tag(self, language: Language) -> str | None:
        """The token that a new language needs, if it needs one."""
        return None if language in self.targets else self.tag_format.format(self._label_for(language))

    def _require(self, language: Language, side: Side) -> None:
        if self.accepts(language, side):
            return
        offered, written = self.offered(side), language.written or str(language)
        kin = [label for label, other in offered.items() if other.code == language.code]
        hint = f" It has {', '.join(kin or offered)}." if kin or len(offered) <= 12 else suggest(written, offered)
        raise InputError(
            f"This {self.name} model has no {side} language '{written}' ({language.name}).{hint} "
            f"To teach it a new language, adapt it with --add-language {written}."
        )

    def _possible_tags(self) -> Iterable[str]:
        return self.tokenizer.get_added_vocab()

    def _language_of(self, label: str) -> Language | None:
        return Language.find(label)

    def _label_for(self, language: Language) -> str:
        return str(language).replace("-", "_")

    # Token layout

    def encode_sources(self, texts: Sequence[str], direction: Direction) -> list[list[int]]:
        """Encoder inputs, with their tag or prompt and EOS."""
        self.check(direction)
        opening = self._opening(direction)
        return [[*opening, *ids, self.eos] for ids in self._encode(texts, "source", direction.source)]

    def encode_targets(self, texts: Sequence[str], direction: Direction) -> list[list[int]]:
        """Labels. The decoder's input is `start` followed by all but the last of them."""
        prefix = self.prefix(direction)
        return [[*prefix, *ids, self.eos] for ids in self._encode(texts, "target", direction.target)]

    def prefix(self, direction: Direction) -> list[int]:
        """The labels that decoding is forced to begin with."""
        self.check(direction)
        return self._prefix(direction)

    def encode_text(self, texts: Sequence[str], side: Side) -> list[list[int]]:
        """The ids of the texts alone. A `</s>` or a tag in the data is spelt out, not obeyed."""
        rows = self.subwords[side].encode(list(texts)) if len(texts) else []
        return [ids if self.control.isdisjoint(ids) else self._spell_out(ids) for ids in rows]

    def decode(self, rows: Iterable[Sequence[int]]) -> list[str]:
        pieces = ((self.pieces[index] for index in ids if index not in self.control) for ids in rows)
        return ["".join(row).replace(SPACE, " ").strip() for row in pieces]

    @cached_property
    def subwords(self) -> dict[Side, Subwords]:
        return dict.fromkeys(("source", "target"), JsonSubwords(self.tokenizer.backend_tokenizer))

    @cached_property
    def tokens(self) -> list[str]:
        """A distinct name for every row of the embedding, also for the spare ones."""
        by_id = {index: token for token, index in self.ids.items()}
        return [by_id.get(index, f"<spare_{index}>") for index in range(self.config.vocab_size)]

    @property
    def pieces(self) -> list[str]:
        """The text that each row stands for."""
        return self.tokens

    def suffix(self, language: Language) -> str:
        """What marks a language's own copy of a subword, in a vocabulary that has such copies."""
        return ""

    @cached_property
    def control(self) -> frozenset[int]:
        """The ids that stand for no text: special tokens other than `<unk>`, tags and spare rows."""
        tags = {self.ids[self.tag_format.format(label)] for label in self.tagged}
        spare = set(range(self.config.vocab_size)).difference(self.ids.values())
        return frozenset({*self.tokenizer.all_special_ids, *tags, *spare} - {self.unk})

    def _read_ids(self) -> dict[str, int]:
        return self.tokenizer.get_vocab()

    def _encode(self, texts: Sequence[str], side: Side, language: Language) -> list[list[int]]:
        return self.encode_text(texts, side)

    def _opening(self, direction: Direction) -> list[int]:
        return self._tag_if_any(direction.source)

    def _prefix(self, direction: Direction) -> list[int]:
        return self._tag_if_any(direction.target)

    def _tag_if_any(self, language: Language) -> list[int]:
        return [] if (tag := self.tag(language)) is None else [tag]

    def _spell_out(self, ids: list[int]) -> list[int]:
        return [part for index in ids for part in (self._spelling(index) if index in self.control else [index])]

    def _spelling(self, index: int) -> list[int]:
        return [self.ids.get(character, self.unk) for character in self.tokens[index]]

    # Growth

    def add_tags(self, tokenizer: Any, tags: list[str]) -> None:
        """Append tags to a copy of the tokenizer, before its subword models grow."""
        tokenizer.add_special_tokens({"extra_special_tokens": tags}, replace_extra_special_tokens=False)

    def register(self, tokens: list[str], files: dict[str, bytes], config: Any) -> None:
        """Give the new tokens their ids, where those are kept apart from the subword models."""

    # The network

    def prepare(self, network: Any) -> None:
        """Put right what loading leaves in a state unfit for training."""
        network.get_encoder().layerdrop = network.get_decoder().layerdrop = 0.0

    def layers(self, network: Any, stack: Stack) -> nn.ModuleList:
        return getattr(network.model, stack).layers

    def feed_forward(self, layer: Any) -> FeedForward:
        return FeedForward([layer.fc1], layer.fc2, layer.activation_fn)

    def self_attention(self, layer: Any) -> SelfAttention:
        return SelfAttention(layer.self_attn, layer.self_attn.k_proj, layer.self_attn.v_proj)

    def fixed_parameters(self, network: Any) -> list[nn.Parameter]:
        return []

    @property
    def frozen_rows(self) -> list[int]:
        """Rows of the embedding that must neither be trained nor generated."""
        return []

    @property
    def has_separate_head(self) -> bool:
        return not self.config.tie_word_embeddings

    @property
    def output_scale(self) -> float:
        """What the decoder's last states are multiplied by before the head."""
        return 1.0


def by_label(labels: Iterable[str]) -> dict[str, Language]:
    return {label: language for label in labels if (language := Language.find(label))}
