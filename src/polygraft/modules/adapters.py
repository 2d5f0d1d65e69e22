"""Adapters (Bapna and Firat, EMNLP 2019): after each layer, x + W2 relu(W1 norm(x))."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from polygraft.models.families.base import FeedForward
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment, size_of


class Bottleneck(nn.Module):
    def __init__(self, beside: FeedForward, inner: int) -> None:
        """Its weights have the sizes of that FFN's: T5's hidden states are a thousand times as large as NLLB's."""
        super().__init__()
        width, ffn_inner = beside.output.weight.shape
        self.norm, self.down, self.up = nn.LayerNorm(width), nn.Linear(width, inner), nn.Linear(inner, width)
        nn.init.normal_(self.down.weight, std=size_of(beside.inputs[0].weight))
        nn.init.normal_(self.up.weight, std=size_of(beside.output.weight) * math.sqrt(ffn_inner / inner))

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.up(self.down(self.norm(hidden)).relu())

    def add_to_output(self, _layer: nn.Module, _inputs: Any, output: Any) -> Any:
        """A forward hook. Some families' layers return a tuple that begins with the hidden states."""
        if isinstance(output, tuple):
            return (output[0] + self(output[0]), *output[1:])
        return output + self(output)


class Adapters(Attachment):
    kind = "adapter"

    def __init__(self, model: Model, size: int | None = None) -> None:
        super().__init__(model, size := size or max(1, model.head_weight.shape[1] // 4))
        made = [Bottleneck(model.family.feed_forward(layer), size) for layer in model.layers()]
        self.hooks += [
            layer.register_forward_hook(own.add_to_output) for layer, own in zip(model.layers(), made, strict=True)
        ]
        self.bottlenecks = nn.ModuleList(made)

    def outputs(self) -> Iterator[nn.Parameter]:
        return (parameter for name, parameter in self.named_parameters() if ".up." in name)
