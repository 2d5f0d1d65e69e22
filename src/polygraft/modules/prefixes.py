"""Prefix-tuning (Li and Liang, ACL 2021): learnt keys and values in front of those of every self-attention layer.

PEFT's leaves out the encoder. The vectors are trained directly, without the paper's reparametrising network.
"""

import math
from collections.abc import Iterator
from copy import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment, size_of

IMPLEMENTATION = "polygraft_prefixed"
QUIET = 0.1  # of their size, at which the keys start; at zero they would all learn the same


class Prefixes(Attachment):
    kind = "prefix"

    def __init__(self, model: Model, size: int | None = None) -> None:
        super().__init__(model, size := size or 32)
        model.attend_eagerly()  # for masks that are added to the scores
        self._attentions = [model.family.self_attention(layer) for layer in model.layers()]
        self.keys = nn.ParameterList(_like_outputs(each.keys, size) for each in self._attentions)
        self.values = nn.ParameterList(_like_outputs(each.values, size) for each in self._attentions)
        self._configs = [each.module.config for each in self._attentions]
        for each, keys, values in zip(self._attentions, self.keys, self.values, strict=True):
            each.module.prefix, each.module.config = (keys, values), copy(each.module.config)
            each.module.config._attn_implementation = IMPLEMENTATION

    def outputs(self) -> Iterator[nn.Parameter]:
        return iter(self.values)

    def silence(self) -> None:
        """As far as it goes: a prefix always takes some of the attention."""
        super().silence()
        for keys in self.keys:
            keys.data *= QUIET

    def detach(self, model: Model) -> None:
        super().detach(model)
        for each, config in zip(self._attentions, self._configs, strict=True):
            each.module.config = config
            del each.module.prefix


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float,
    dropout: float = 0.0,
    position_bias: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Query, key and value are [rows, heads, positions, width of a head]. The prefix has no position and no mask."""
    heads = query.shape[1]
    keys, values = (vectors.unflatten(1, (heads, -1)).transpose(0, 1) for vectors in module.prefix)
    scores = sum((bias for bias in (position_bias, attention_mask) if bias is not None), query @ key.mT * scaling)
    weights = torch.cat([(query @ keys.mT * scaling).to(scores.dtype), scores], dim=-1).softmax(-1)
    on_prefix, on_text = functional.dropout(weights, dropout).split([keys.shape[1], key.shape[2]], dim=-1)
    return (on_prefix @ values + on_text @ value).transpose(1, 2).contiguous(), None


def _like_outputs(linear: nn.Linear, count: int) -> Tensor:
    return torch.randn(count, linear.out_features) * size_of(linear.weight) * math.sqrt(linear.in_features)


AttentionInterface.register(IMPLEMENTATION, attend)
