"""CIAT (Zhu et al., EMNLP 2021): adapters beside self-attention and the FFN, and on the embeddings, for each direction.

A layer computes x + Sublayer(norm x) + A(norm x), and an embedding is e + A(e).
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import nn

from polygraft.models.families.base import STACKS, FeedForward
from polygraft.models.model import Model
from polygraft.modules.adapters import Bottleneck, up_projections
from polygraft.modules.attachment import size_of
from polygraft.modules.routed import Routed


class ParallelAdapters(Routed):
    """Settings: `embeddings`, whether those have adapters; `layers`, which do: all, or the upper or lower half."""

    kind = "ciat"
    outputs = up_projections

    def build(self, model: Model) -> nn.Module:
        size, ffn = self.size or max(1, model.width // 2), model.family.feed_forward
        part = {name: Bottleneck(ffn(layer), size) for key, layer in self._layers(model) for name in _names(key)}
        for stack, table in self._tables(model):
            part[stack] = adapter = Bottleneck(ffn(model.layers()[0]), size)
            with torch.no_grad():  # its output is then as large as an embedding
                rows = table(torch.linspace(0, len(table.weight) - 1, 64).long())
                adapter.up.weight *= size_of(rows) / size_of(adapter(rows))
        return nn.ModuleDict(part)

    def join(self, model: Model) -> None:
        for key, layer in self._layers(model):
            attention, ffn = _names(key)
            self.after(model.family.self_attention(layer).module, partial(_beside_attention, attention))
            self._beside_ffn(ffn, model.family.feed_forward(layer))
        for stack, table in self._tables(model):
            self.after(table, partial(_on_embedding, stack))

    def _beside_ffn(self, name: str, ffn: FeedForward) -> None:
        """Most families have no FFN module, so its input is noted at its first matrix."""
        seen: list[torch.Tensor] = []

        def note(_part: Any, arguments: tuple[Any, ...], _keywords: Any, _output: Any) -> None:
            seen[:] = arguments[:1]

        self.after(ffn.inputs[0], note)
        self.after(ffn.output, lambda part, _, __, output: part[name].added_to(output, seen.pop()))

    def _layers(self, model: Model) -> Iterator[tuple[str, nn.Module]]:
        for stack in STACKS:
            layers = list(enumerate(model.family.layers(model.network, stack)))
            middle = len(layers) // 2
            chosen = {"all": layers, "upper": layers[middle:], "lower": layers[: max(1, middle)]}
            yield from ((f"{stack}_{number}", layer) for number, layer in chosen[self.settings["layers"]])

    def _tables(self, model: Model) -> list[tuple[str, Any]]:
        return [(stack, getattr(model, stack).embed_tokens) for stack in STACKS if self.settings["embeddings"]]


def _names(layer: str) -> tuple[str, str]:
    return f"{layer}_attention", f"{layer}_ffn"


def _beside_attention(name: str, part: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], output: Any) -> Any:
    return part[name].added_to(output, arguments[0] if arguments else keywords["hidden_states"])


def _on_embedding(name: str, part: Any, _arguments: Any, _keywords: Any, output: Any) -> Any:
    return part[name].added_to(output)
