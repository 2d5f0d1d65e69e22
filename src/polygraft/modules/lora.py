"""LoRA (Hu et al., ICLR 2022) by PEFT, on every linear map in the layers."""

import math
from collections.abc import Iterator
from functools import partial

from torch import nn

from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment, size_of


class LowRank(Attachment):
    kind = "lora"

    def __init__(self, model: Model, size: int | None = None) -> None:
        import peft  # it takes a second

        in_layers = {module for layer in model.layers() for module in layer.modules() if isinstance(module, nn.Linear)}
        names = [name for name, module in model.network.named_modules() if module in in_layers]
        rank = size or 16
        tuner = peft.LoraModel(model.network, peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=names), self.kind)
        super().__init__(model, rank)
        self._unload, self._merge = partial(tuner.unload), partial(tuner.merge_and_unload)
        wrapped = [model.network.get_submodule(name) for name in names]
        self.downs = nn.ParameterList(each.lora_A[self.kind].weight for each in wrapped)
        self.ups = nn.ParameterList(each.lora_B[self.kind].weight for each in wrapped)
        for each, down, up in zip(wrapped, self.downs, self.ups, strict=True):  # BA is then as large as the weight
            nn.init.normal_(up, std=size_of(each.weight) / (size_of(down) * math.sqrt(rank)))

    def outputs(self) -> Iterator[nn.Parameter]:
        return iter(self.ups)

    def detach(self, model: Model) -> None:
        super().detach(model)
        self._unload()

    def fold(self, model: Model) -> None:
        """Add each product to its weight, which leaves a stock model."""
        super().detach(model)
        self._merge()
