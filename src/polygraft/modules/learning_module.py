"""LCCA's learning module: a second feed-forward network at the one of the penultimate layer of each stack."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.utils.hooks import RemovableHandle

from polygraft.models.families.base import STACKS, FeedForward, Stack
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment


def penultimate_ffn(model: Model, stack: Stack) -> FeedForward:
    layers = model.family.layers(model.network, stack)
    return model.family.feed_forward(layers[max(0, len(layers) - 2)])


class SecondFfn(nn.Module):
    """A copy of an FFN. It joins the original by hooks, since most families have no FFN module to wrap."""

    def __init__(self, original: FeedForward) -> None:
        super().__init__()
        self.inputs, self.output = nn.ModuleList(deepcopy(original.inputs)), deepcopy(original.output)
        self.activation = original.activation

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        inner = self.activation(self.inputs[0](hidden))
        return self.output(inner * self.inputs[1](hidden) if len(self.inputs) > 1 else inner)

    def beside(self, original: FeedForward) -> list[RemovableHandle]:
        """Eq. 3: H_f = FFN_original(H) + FFN_learn(H)."""
        seen: list[torch.Tensor] = []

        def see_input(_module: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
            seen[:] = inputs[:1]

        def add_output(_module: nn.Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
            return output + self(seen.pop())

        return [
            original.inputs[0].register_forward_pre_hook(see_input),
            original.output.register_forward_hook(add_output),
        ]

    def after(self, original: FeedForward) -> list[RemovableHandle]:
        """Table 3's serial module: H_f = H_o + FFN_learn(norm(H_o)), where H_o = FFN_original(H)."""

        def add_output(_module: nn.Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
            return output + self(functional.layer_norm(output, output.shape[-1:]))

        return [original.output.register_forward_hook(add_output)]


class ParallelModule(Attachment):
    kind = "parallel"
    join = staticmethod(SecondFfn.beside)

    def __init__(self, model: Model, size: int | None = None) -> None:
        super().__init__(model)
        originals = [penultimate_ffn(model, stack) for stack in STACKS]
        self.encoder, self.decoder = copies = [SecondFfn(original) for original in originals]
        for copy, original in zip(copies, originals, strict=True):
            self.hooks += self.join(copy, original)

    def outputs(self) -> Iterator[nn.Parameter]:
        yield from self.encoder.output.parameters()
        yield from self.decoder.output.parameters()


class SerialModule(ParallelModule):
    kind = "serial"
    join = staticmethod(SecondFfn.after)
