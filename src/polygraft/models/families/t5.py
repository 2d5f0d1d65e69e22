"""T5 and FLAN-T5, which take a prompt, and MADLAD-400, which takes a tag. Labels: `text </s>`.

T5 source: `translate German to French: text </s>`. MADLAD source: `▁ <2fr> text </s>`.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from torch import nn

from polygraft.core.languages import Direction, Language
from polygraft.models.families.base import Family, FeedForward, SelfAttention, Side, Stack, by_label

T5_LANGUAGES = ("en", "de", "fr", "ro")
FLAN_LANGUAGES = (*T5_LANGUAGES, "es", "cs", "fi", "ru", "tr")


class T5Layers(Family):
    allows_fp16 = False  # the feed-forward layers overflow
    tag_format = "<2{}>"
    label_pattern = r"[a-z]{2,3}(?:_[A-Z0-9][A-Za-z0-9]+)*"
    ctranslate2_loader = "T5Loader"

    def prepare(self, network: Any) -> None:
        """transformers calls every T5 tied, and would act on that by overwriting a separate head."""
        network.config.tie_word_embeddings = network.lm_head.weight is network.encoder.embed_tokens.weight
        for module in network.modules():
            if type(getattr(module, "act", None)).__name__ == "NewGELUActivation":  # one kernel in place of eight
                module.act = nn.GELU(approximate="tanh")

    def layers(self, network: Any, stack: Stack) -> nn.ModuleList:
        return getattr(network, stack).block

    def feed_forward(self, layer: Any) -> FeedForward:
        dense = layer.layer[-1].DenseReluDense
        return FeedForward([dense.wi_0, dense.wi_1] if self.config.is_gated_act else [dense.wi], dense.wo, dense.act)

    def self_attention(self, layer: Any) -> SelfAttention:
        attention = layer.layer[0].SelfAttention
        return SelfAttention(attention, attention.k, attention.v)

    @property
    def has_separate_head(self) -> bool:
        """This is what remains of the checkpoint's own `tie_word_embeddings`."""
        return not self.config.scale_decoder_outputs

    @property
    def output_scale(self) -> float:
        return self.config.d_model**-0.5 if self.config.scale_decoder_outputs else 1.0

    def _prefix(self, direction: Direction) -> list[int]:
        return []


class T5(T5Layers):
    name = "T5"

    def offered(self, side: Side) -> dict[str, Language]:
        """The languages of the translation tasks that it was trained on."""
        return self._claimed

    def accepts(self, language: Language, side: Side) -> bool:
        return True

    def new_tag(self, language: Language) -> str | None:
        return None

    @cached_property
    def _claimed(self) -> dict[str, Language]:
        return by_label(FLAN_LANGUAGES if self.config.is_gated_act else T5_LANGUAGES) | self.added

    def _opening(self, direction: Direction) -> list[int]:
        return self.encode_text([f"translate {direction.source.name} to {direction.target.name}:"], "source")[0]


class Madlad(T5Layers):
    name = "MADLAD"

    def _possible_tags(self) -> Iterable[str]:
        return sorted(token for token in self.ids if token.startswith("<2"))

    def _opening(self, direction: Direction) -> list[int]:
        [tag] = self._tag_if_any(direction.target)
        return self.tokenizer.encode(self.tokens[tag], add_special_tokens=False)

    def _spelling(self, index: int) -> list[int]:
        """T5Tokenizer gives unknown characters id 2, which is this vocabulary's `</s>`."""
        return [self.unk] if index == self.eos else super()._spelling(index)
