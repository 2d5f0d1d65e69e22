"""LaSS's sub-networks (Lin et al., ACL 2021): for each direction, a mask on every matrix of the layers."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import nn
from torch.nn import functional

from polygraft.core.languages import Direction
from polygraft.models.families.base import STACKS, Stack
from polygraft.models.model import Model
from polygraft.modules.routed import Routed


class SubNetworks(Routed):
    """An untrained direction takes the encoder's masks of one with its source, the decoder's of one with its target."""

    kind = "lass"

    def build(self, model: Model) -> nn.Module:
        part = nn.Module()
        for number, (_, linear) in enumerate(masked_linears(model)):
            part.register_buffer(str(number), torch.ones_like(linear.weight, dtype=torch.bool))
        return part

    def join(self, model: Model) -> None:
        self.slots: dict[Stack, int] = {}
        self._linears = masked_linears(model)
        for number, (_, linear) in enumerate(self._linears):
            linear.forward = partial(self._forward, number)  # type: ignore[method-assign]

    def outputs(self) -> Iterator[nn.Parameter]:
        return iter(())

    def serves(self, direction: Direction) -> bool:
        return bool(self._slots_of(direction))

    def route(self, direction: Direction | None) -> None:
        self.slots = self._slots_of(direction) if direction else {}

    def detach(self, model: Model) -> None:
        super().detach(model)
        for _, linear in self._linears:
            del linear.forward

    def prune(self, slot: int, share: float) -> None:
        """Take out of that direction's masks the smallest share of each matrix, as the weights are now."""
        for (_, linear), mask in zip(self._linears, self.parts[slot].buffers(), strict=True):
            smallest = linear.weight.abs().flatten().topk(round(share * mask.numel()), largest=False).indices
            mask.view(-1).fill_(True).index_fill_(0, smallest, False)

    def in_use(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Each matrix, with its mask for the direction of the last batch."""
        return ((linear.weight, self._mask(number)) for number, (_, linear) in enumerate(self._linears))

    def _mask(self, number: int) -> torch.Tensor:
        return getattr(self.parts[self.slots[self._linears[number][0]]], str(number))

    def _forward(self, number: int, hidden: torch.Tensor) -> torch.Tensor:
        linear = self._linears[number][1]
        return functional.linear(
            hidden, linear.weight * self._mask(number) if self.slots else linear.weight, linear.bias
        )

    def _slots_of(self, direction: Direction) -> dict[Stack, int]:
        if (own := self.slot_of(direction)) is not None:
            return dict.fromkeys(STACKS, own)
        slots = {
            stack: next((slot for slot, key in enumerate(self.keys) if key[side].matches(direction[side])), None)
            for side, stack in enumerate(STACKS)
        }
        found = {stack: slot for stack, slot in slots.items() if slot is not None}
        return found if len(found) == len(STACKS) else {}


def masked_linears(model: Model) -> list[tuple[Stack, nn.Linear]]:
    modules = ((stack, each) for stack in STACKS for each in model.family.layers(model.network, stack).modules())
    return [(stack, module) for stack, module in modules if isinstance(module, nn.Linear)]
