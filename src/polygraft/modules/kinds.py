"""The attachments by name."""

import torch

from polygraft.models.model import Model
from polygraft.modules.adapters import Adapters
from polygraft.modules.attachment import Attachment
from polygraft.modules.learning_module import ParallelModule, SerialModule
from polygraft.modules.lora import LowRank
from polygraft.modules.prefixes import Prefixes

KINDS = {each.kind: each for each in (ParallelModule, SerialModule, Adapters, LowRank, Prefixes)}


def attach(kind: str, model: Model, size: int | None = None, seed: int = 0) -> Attachment:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return KINDS[kind](model, size)
