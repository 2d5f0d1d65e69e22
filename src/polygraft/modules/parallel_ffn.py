"""LCCA's learning module: a second feed-forward network beside the one of the penultimate layer of each stack."""

from copy import deepcopy
from typing import Any

import torch
from torch import nn

from polygraft.models.families.base import STACKS, FeedForward, Stack
from polygraft.models.model import Model


def penultimate_ffn(model: Model, stack: Stack) -> FeedForward:
    layers = model.family.layers(model.network, stack)
    return model.family.feed_forward(layers[max(0, len(layers) - 2)])


class ParallelFfn(nn.Module):
    """Eq. 3, H_f = FFN_original(H) + FFN_learn(H), by hooks, since most families have no FFN module to wrap."""

    def __init__(self, original: FeedForward) -> None:
        super().__init__()
        self.inputs, self.output = nn.ModuleList(deepcopy(original.inputs)), deepcopy(original.output)
        self.activation = original.activation
        self._seen: list[torch.Tensor] = []
        self._hooks = [
            original.inputs[0].register_forward_pre_hook(self._see_input),
            original.output.register_forward_hook(self._add_output),
        ]

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        inner = self.activation(self.inputs[0](hidden))
        return self.output(inner * self.inputs[1](hidden) if len(self.inputs) > 1 else inner)

    def detach(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _see_input(self, _module: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        self._seen[:] = inputs[:1]

    def _add_output(self, _module: nn.Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        return output + self(self._seen.pop())


class LearningModule(nn.Module):
    """A copy of both FFNs. It is part of the network, so that it moves with it between devices."""

    NAME = "learning_module"

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.encoder, self.decoder = (ParallelFfn(penultimate_ffn(model, stack)) for stack in STACKS)
        model.network.add_module(self.NAME, self)

    def silence(self) -> None:
        """A copy doubles the sublayer's output. With its output projection at zero, the model is the base again."""
        for parameter in (*self.encoder.output.parameters(), *self.decoder.output.parameters()):
            nn.init.zeros_(parameter)

    def detach(self, model: Model) -> None:
        self.encoder.detach()
        self.decoder.detach()
        delattr(model.network, self.NAME)
