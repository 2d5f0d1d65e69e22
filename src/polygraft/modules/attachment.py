"""Weights that join a model for a time."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import nn
from torch.utils.hooks import RemovableHandle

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
        self.hooks: list[RemovableHandle] = []
        model.network.add_module(self.NAME, self)

    def outputs(self) -> Iterable[nn.Parameter]:
        """The weights that, at zero, leave the base's output as it was."""
        raise NotImplementedError

    def silence(self) -> None:
        for parameter in self.outputs():
            nn.init.zeros_(parameter)

    def detach(self, model: Model) -> None:
        for hook in self.hooks:
            hook.remove()
        delattr(model.network, self.NAME)


def size_of(weight: torch.Tensor) -> float:
    """The root mean square, from a few rows spread over the matrix."""
    return float(weight.detach()[:: max(1, len(weight) // 64)].float().square().mean().sqrt())
