"""What a method hands to the loop."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import nn

from polygraft.training.batching import Batch, Stream
from polygraft.training.losses import Loss, translation


@dataclass(frozen=True)
class Term:
    """One batch a step from `stream`, and the weighted losses on it."""

    stream: Stream
    losses: Mapping[str, tuple[float, Loss]] = field(default_factory=lambda: {"translation": (1.0, translation)})
    restrains: bool = False  # whether it holds the model to the base, so that the stage's restraint scales it
    share: float = 1.0  # of its losses, where several terms make them up together
    tap: nn.Module | None = None
    rewrite: Callable[[Batch], Batch] | None = None  # new sources for each batch, from the model as it then is


@dataclass(frozen=True)
class Restraint:
    """How firmly a stage holds the model to the base. A monitor may move it within its bounds."""

    start: float
    least: float
    most: float
    slows: bool = False  # whether the learning rate falls as it rises: much of the drift is the steps' own noise


@dataclass(frozen=True)
class Stage:
    name: str
    parameters: Mapping[str, nn.Parameter]
    terms: Sequence[Term]
    steps: int
    rates: Mapping[str, float]  # the peak learning rate of each parameter
    penalty: Callable[[], torch.Tensor] | None = None  # on the weights themselves; scaled by the restraint
    restraint: Restraint | None = None  # None: the stage does not answer to the forgetting budget
    before_step: Callable[[], None] | None = None  # once the gradients are there
    after_step: Callable[[], None] | None = None  # may change the weights
    keeps_best: bool = True  # False: the validation loss says nothing about it, and its last step counts
    dropout: bool = False
    checks: int | None = None  # how often to validate, if the usual is too seldom

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters.values())

    @property
    def may_shard(self) -> bool:
        """The hooks need whole weights."""
        return not (self.penalty or self.before_step or self.after_step or any(term.rewrite for term in self.terms))

    def pace(self, restraint: float) -> float:
        return math.sqrt(self.restraint.start / restraint) if self.restraint and self.restraint.slows else 1.0

    def rate_at(self, step: int) -> float:
        """The share of the peak rate: a short warm-up, then a straight line down to zero."""
        warm_up = min(max(1, self.steps // 12), 4000)
        return min((step + 1) / warm_up, (self.steps - step) / max(1, self.steps - warm_up), 1.0)
