"""M2M-100's language-specific layer (Fan et al., JMLR 2021): one more decoder layer for each group of targets.

Each starts as the last layer's copy, behind a gate at zero, so that a trained model is unchanged by it.
A whole batch is re-routed at random, where the paper draws for each sentence.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from torch import nn
from transformers import DynamicLayer, EncoderDecoderCache

from polygraft.core.languages import Direction, Language
from polygraft.models.model import Model
from polygraft.modules.attachment import hidden_in, replaced
from polygraft.modules.routed import Routed


class GatedLayer(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        layers = model.family.layers(model.network, "decoder")
        self.layer = deepcopy(layers[-1], {id(model.decoder.config): model.decoder.config})
        self.number = len(layers)
        attentions: list[Any] = [module for module in self.layer.modules() if hasattr(module, "layer_idx")]
        for attention in attentions:
            attention.layer_idx = self.number
        self.gate = nn.Parameter(torch.ones(1, model.width))

    def forward(self, arguments: tuple[Any, ...], keywords: dict[str, Any], output: Any) -> Any:
        """Takes what the last layer took, and what it gave."""
        for cache in (value for value in keywords.values() if isinstance(value, EncoderDecoderCache)):
            for each in (cache.self_attention_cache, cache.cross_attention_cache):
                each.layers += [DynamicLayer()] * (len(each.layers) == self.number)
        hidden = hidden_in(output)
        return replaced(
            output, hidden + self.gate * (hidden_in(self.layer(hidden, *arguments[1:], **keywords)) - hidden)
        )


class SparseLayers(Routed):
    """Settings: `groups`, lists of targets that share a layer; `rerouted`, the share of batches sent to any layer."""

    kind = "sparse-layer"
    per = "target"

    def count(self) -> int:
        return len(set(self._groups()))

    def build(self, model: Model) -> nn.Module:
        return GatedLayer(model)

    def join(self, model: Model) -> None:
        self.after(model.family.layers(model.network, "decoder")[-1], GatedLayer.__call__)

    def outputs(self) -> Iterator[nn.Parameter]:
        return (part.get_parameter("gate") for part in self.parts)

    def slot_of(self, direction: Direction) -> int | None:
        return None if (slot := super().slot_of(direction)) is None else self._groups()[slot]

    def route(self, direction: Direction | None) -> None:
        super().route(direction)
        if self.slot is not None and torch.is_grad_enabled() and torch.rand(()) < self.settings["rerouted"]:
            self.slot = int(torch.randint(len(self.parts), ()))

    def _groups(self) -> list[int]:
        """The layer of each target. One that no group names has its own."""
        named = [tuple(map(Language.parse, group)) for group in self.settings["groups"]]
        found = [next((group for group in named if any(map(key[0].matches, group))), key) for key in self.keys]
        return [list(dict.fromkeys(found)).index(group) for group in found]
