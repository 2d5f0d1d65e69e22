"""Language-aware layer normalization and linear transformation (Zhang et al., ACL 2020), for each target language.

A language's gain and bias follow the shared norm's, which is the same as having its own, starting from those.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import nn

from polygraft.models.model import Model
from polygraft.modules.routed import Routed


class Own(nn.Module):
    """A language's departures from the shared model."""

    def __init__(self, width: int, norms: int, transforms: bool) -> None:
        super().__init__()
        self.gains = nn.ParameterList(torch.zeros(width) for _ in range(norms))
        self.biases = nn.ParameterList(torch.zeros(width) for _ in range(norms))
        self.matrix = nn.Parameter(torch.randn(width, width) * width**-0.5) if transforms else None


class LanguageAware(Routed):
    """Settings: `norms` (LALN) and `transform` (LALT), each on or off."""

    kind = "language-aware"
    per = "target"

    def build(self, model: Model) -> nn.Module:
        return Own(model.width, len(self._norms(model)), self.settings["transform"])

    def join(self, model: Model) -> None:
        for number, norm in enumerate(self._norms(model)):
            self.after(norm, partial(_rescale, number))
        if self.settings["transform"]:
            self.after(model.encoder, _transform)

    def outputs(self) -> Iterator[nn.Parameter]:
        return self.parameters()

    def _norms(self, model: Model) -> list[nn.Module]:
        modules = (module for layer in model.layers() for module in layer.modules() if self.settings["norms"])
        return [module for module in modules if hasattr(module, "weight") and module.weight.dim() == 1]


def _rescale(number: int, own: Own, _arguments: Any, _keywords: Any, output: torch.Tensor) -> torch.Tensor:
    return torch.addcmul(own.biases[number], output, 1 + own.gains[number])


def _transform(own: Own, _arguments: Any, _keywords: Any, output: Any) -> Any:
    output.last_hidden_state = output.last_hidden_state + output.last_hidden_state @ own.matrix
    return output
