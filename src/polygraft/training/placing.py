"""Ways to hold a model while it works. Each leaves it as it was found, but for what has been learnt."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial

import torch
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.utils.checkpoint import checkpoint

from polygraft import team
from polygraft.models.model import Model
from polygraft.training.host import page_out

NUMBERS_AT_ONCE = 1 << 24


def working_copy(weight: torch.Tensor, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    """A frozen matrix as it is computed with. The original and the copy are never both in memory."""
    if (weight.device, weight.dtype) == (device, dtype):
        return weight
    made, rows = torch.empty_like(weight, device=device, dtype=dtype), max(1, NUMBERS_AT_ONCE // weight.shape[1])
    for part, original in zip(made.split(rows), weight.split(rows), strict=True):
        part.copy_(original)
        page_out(original)
    return made


@contextmanager
def shrunk(weights: Iterable[torch.Tensor], device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    originals = {weight: weight.data for weight in weights}
    try:
        for weight in originals:
            weight.data = working_copy(weight.data, device, dtype)
        yield
    finally:
        for weight, original in originals.items():
            weight.data = original


@contextmanager
def recomputing(model: Model) -> Iterator[None]:
    """Gradient checkpointing. transformers' own is tied to training mode, and so to dropout."""
    for layer in model.layers():
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
    try:
        yield
    finally:
        for layer in model.layers():
            del layer.forward


@contextmanager
def sharded(
    model: Model, parameters: Mapping[str, nn.Parameter], device: torch.device
) -> Iterator[dict[str, nn.Parameter]]:
    """FSDP on each layer that trains. Yields the parameters that now stand in for `parameters`."""
    layers = [layer for layer in model.layers() if any(weight.requires_grad for weight in layer.parameters())]
    # FSDP has no inverse. What it changes is each module's class, and entries of its dictionaries.
    modules = [module for layer in layers for module in layer.modules()]
    before = [(type(each), {key: _shallow(value) for key, value in vars(each).items()}) for each in modules]
    mesh = init_device_mesh(device.type, (team.size(),))
    try:
        for layer in layers:
            originals = list(layer.parameters())
            fully_shard(layer, mesh=mesh, reshard_after_forward=True)
            for original in originals:
                original.data = original.data.cpu()
        model.network.to(device)
        live = {name: model.network.get_parameter(name) for name in parameters}
        yield live
        for name, parameter in parameters.items():
            parameter.data.copy_(whole(live[name].detach()))
    finally:
        for module, (kind, state) in zip(modules, before, strict=True):
            module.__class__, module.__dict__ = kind, state


def is_shard(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, DTensor)


def whole(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def placed_like(model: torch.Tensor, tensor: torch.Tensor) -> torch.Tensor:
    """This process's shard of `tensor`, if `model` is a shard of something as large."""
    if isinstance(model, DTensor) and tensor.shape == model.shape:
        return distribute_tensor(tensor, model.device_mesh, model.placements, src_data_rank=None)
    return tensor


def _shallow(value: object) -> object:
    return copy(value) if isinstance(value, dict) else value
