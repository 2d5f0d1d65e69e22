"""Weights that join a model for a time."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import nn
from torch.utils.hooks import RemovableHandle

from polygraft.core.languages import Direction
from polygraft.models.model import Model


class Attachment(nn.Module):
    """It is part of the network, so that it moves with it between devices.

    It is built with weights of the size that they will have, from which learning rates follow, and then silenced.
    """

    NAME = "attachment"
    kind: ClassVar[str]

    def __init__(self, model: Model, size: int | None = None) -> None:
        """`size` is the inner width, rank or length, where the kind has one."""
        super().__init__()
        self.size = size
        self.settings: dict[str, Any] = {}  # what else it takes to build it again
        self.hooks: list[RemovableHandle] = []
        model.network.add_module(self.NAME, self)

    def outputs(self) -> Iterable[nn.Parameter]:
        """The weights that, at zero, leave the base's output as it was."""
        raise NotImplementedError

    def serves(self, direction: Direction) -> bool:
        return True

    def silence(self) -> None:
        for parameter in self.outputs():
            nn.init.zeros_(parameter)

    def detach(self, model: Model) -> None:
        for hook in self.hooks:
            hook.remove()
        delattr(model.network, self.NAME)


def replaced(output: Any, hidden: torch.Tensor) -> Any:
    """A module's output with other hidden states. Some modules return a tuple that begins with them."""
    return (hidden, *output[1:]) if isinstance(output, tuple) else hidden


def hidden_in(output: Any) -> torch.Tensor:
    return output[0] if isinstance(output, tuple) else output


def size_of(weight: torch.Tensor) -> float:
    """The root mean square, from a few rows spread over the matrix."""
    return float(weight.detach()[:: max(1, len(weight) // 64)].float().square().mean().sqrt())
