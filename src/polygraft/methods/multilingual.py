"""Multilingual training (Johnson et al., TACL 2017): one model, every direction, sampled at a temperature."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field
from torch import nn

from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.training.batching import Stream
from polygraft.training.losses import Loss, overconfidence, translation
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage, Term

FRESH_RATE, FRESH_PASSES = 1.3, 3  # for random weights: the relative rate, and passes for each of fine-tuning's


class Multilingual(Method):
    """Also the base of the methods that need nothing but the bitexts, so that `train` can run them."""

    name = "multilingual"
    relative_rate = 0.3

    dropout: bool = True
    smoothing: float = Field(0.1, ge=0, lt=1)  # of the labels

    def least_trained(self, shape: Shape) -> int:
        return shape.parameters

    def usual_rate(self, job: Job) -> float:
        return super().usual_rate(job) * (FRESH_RATE / self.relative_rate if job.is_fresh else 1)

    def usual_steps(self, job: Job) -> int:
        return super().usual_steps(job) * (FRESH_PASSES if job.is_fresh and not self.epochs else 1)

    def stages(self, job: Job) -> Iterator[Stage]:
        yield self.stage(job, "Training", job.named(job.model.network.parameters()))

    def stage(self, job: Job, name: str, parameters: Mapping[str, nn.Parameter], **changes: Any) -> Stage:
        """A batch has many directions, unless modules or masks have to know which."""
        stream = replace(self.stream(job, job.examples), mixes=not job.model.router)
        return super().stage(job, name, parameters, **{"terms": [self.term(stream)]} | changes)

    def term(self, stream: Stream, name: str = "translation") -> Term:
        losses: dict[str, tuple[float, Loss]] = {name: (1.0, translation)}
        if self.smoothing:
            losses["overconfidence"] = (self.smoothing, overconfidence)
        return Term(stream, losses)
