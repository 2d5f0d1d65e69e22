"""Serial adapters (Bapna and Firat, EMNLP 2019): after each layer, x + W2 relu(W1 norm(x))."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import nn

from polygraft.models.families.base import FeedForward
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment, hidden_in, replaced, size_of
from polygraft.modules.routed import Routed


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

    def added_to(self, output: Any, reading: torch.Tensor | None = None) -> Any:
        """A module's output, plus what this makes of `reading`, or else of that output."""
        hidden = hidden_in(output)
        return replaced(output, hidden + self(hidden if reading is None else reading))


def up_projections(attachment: Attachment) -> Iterator[nn.Parameter]:
    return (parameter for name, parameter in attachment.named_parameters() if ".up." in name)


class Adapters(Attachment):
    """One set, for every direction."""

    kind = "adapter"
    outputs = up_projections

    def __init__(self, model: Model, size: int | None = None) -> None:
        super().__init__(model, size := size or _usual_size(model))
        self.bottlenecks = _after_each_layer(model, size)
        for layer, own in zip(model.layers(), self.bottlenecks, strict=True):
            self.hooks.append(layer.register_forward_hook(lambda _, __, output, own=own: own.added_to(output)))


class SerialAdapters(Routed):
    kind = "serial-adapter"
    outputs = up_projections

    def build(self, model: Model) -> nn.Module:
        return _after_each_layer(model, self.size or _usual_size(model))

    def join(self, model: Model) -> None:
        for number, layer in enumerate(model.layers()):
            self.after(layer, partial(_add, number))


def _add(number: int, part: Any, _arguments: Any, _keywords: Any, output: Any) -> Any:
    return part[number].added_to(output)


def _after_each_layer(model: Model, size: int) -> nn.ModuleList:
    return nn.ModuleList(Bottleneck(model.family.feed_forward(layer), size) for layer in model.layers())


def _usual_size(model: Model) -> int:
    return max(1, model.width // 4)
