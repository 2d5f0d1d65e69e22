"""The attachments by name."""

from typing import Any

import torch

from polygraft.models.model import Model
from polygraft.modules.adapters import Adapters, SerialAdapters
from polygraft.modules.attachment import Attachment
from polygraft.modules.ciat import ParallelAdapters
from polygraft.modules.language_aware import LanguageAware
from polygraft.modules.learning_module import ParallelModule, SerialModule
from polygraft.modules.lora import LowRank
from polygraft.modules.masks import SubNetworks
from polygraft.modules.prefixes import Prefixes
from polygraft.modules.sde import SoftDecoupled
from polygraft.modules.sparse_layer import SparseLayers

KINDS: dict[str, type[Attachment]] = {
    each.kind: each
    for each in (
        *(ParallelModule, SerialModule, Adapters, LowRank, Prefixes),
        *(SerialAdapters, ParallelAdapters, LanguageAware, SparseLayers, SubNetworks, SoftDecoupled),
    )
}


def attach(kind: str, model: Model, size: int | None = None, seed: int = 0, **settings: Any) -> Attachment:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return KINDS[kind](model, size, **settings)
