"""The options and the steps that all methods share."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt
from torch import nn

from polygraft.methods.job import Job
from polygraft.modules.attachment import Attachment, size_of
from polygraft.modules.kinds import attach
from polygraft.training.batching import Stream
from polygraft.training.examples import Examples
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage, Term

# Passes over the bitext fall with the cube root of model size times data size: a larger model learns from fewer.
ONE_PASS_AT = 4e13  # parameters times target tokens
MOST_PASSES = 12
LEAST_STEPS = 100


class Method(BaseModel):
    """A method's fields are its options. Those left as None are chosen from the model and the data."""

    model_config = ConfigDict(extra="forbid")
    name: ClassVar[str]
    rehearses: ClassVar[bool] = False
    grows_vocabulary: ClassVar[bool] = False  # without being asked to
    relative_rate: ClassVar[float]  # learning rate * sqrt(width * depth) / a weight's typical size

    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None  # another way to give the steps
    batch_tokens: PositiveInt | None = None  # target tokens of the bitext in a step
    learning_rate: PositiveFloat | None = None  # the peak, for a weight of typical size
    temperature: PositiveFloat = 5.0  # of sampling among directions
    dropout: bool = False

    @property
    def enforces_budget(self) -> bool:
        """Steering a baseline would falsify a comparison."""
        return False

    @property
    def saves_plugin(self) -> bool:
        return False

    def check(self) -> None:
        """Raise now for any bad input that the method would only meet after the long work has begun."""

    def least_trained(self, shape: Shape) -> int:
        """About how many weights it has to train, so that a lack of memory shows before the model is loaded."""
        return shape.layer

    @abstractmethod
    def stages(self, job: Job) -> Iterator[Stage]:
        """The stages in order. Each has been trained by the time that the next is asked for."""

    def choose(self, job: Job) -> dict[str, object]:
        """A value for each option that the user may leave open."""
        return {
            "batch_tokens": self.usual_batch(job),
            "steps": self.usual_steps(job),
            "learning_rate": float(f"{self.usual_rate(job):.2g}"),
        }

    def usual_rate(self, job: Job) -> float:
        depth = len(job.model.family.layers(job.model.network, "decoder"))
        return self.relative_rate * job.typical_size / math.sqrt(job.model.width * depth)

    def usual_batch(self, job: Job) -> int:
        return self.batch_tokens or min(max(64 * round(math.sqrt(job.tokens) / 26), 256), 16384)

    def usual_steps(self, job: Job) -> int:
        size = job.engine.planner.shape.parameters
        epochs = self.epochs or min(max(math.cbrt(ONE_PASS_AT / (size * job.tokens)), 1), MOST_PASSES)
        return max(math.ceil(epochs * job.tokens / self.usual_batch(job)), 1 if self.epochs else LEAST_STEPS)

    def resolved(self, job: Job) -> Self:
        return self.model_copy(
            update={key: value for key, value in self.choose(job).items() if getattr(self, key) is None}
        )

    @property
    def schedule(self) -> tuple[int, int, float]:
        """Steps, tokens a batch and learning rate, once they are resolved."""
        assert self.steps and self.batch_tokens and self.learning_rate
        return self.steps, self.batch_tokens, self.learning_rate

    def pairs_seen(self, job: Job, steps: int) -> float:
        """How many pairs of the bitext that many steps go through."""
        return steps * self.schedule[1] * sum(map(len, job.examples)) / job.tokens

    def stream(self, job: Job, pools: list[Examples], share: float = 1.0) -> Stream:
        return Stream(pools, max(1, round(share * self.schedule[1])), job.seed, self.temperature)

    def stage(self, job: Job, name: str, parameters: Mapping[str, nn.Parameter], **changes: Any) -> Stage:
        """Cross-entropy on the bitext, by this method's schedule, but for the fields of `Stage` in `changes`."""
        terms, rates = [Term(self.stream(job, job.examples))], self.rates(job, parameters)
        return replace(Stage(name, parameters, terms, self.schedule[0], rates, dropout=self.dropout), **changes)

    def attached(
        self, job: Job, kind: str, size: int | None = None, *, silenced: bool = True
    ) -> tuple[Attachment, Stage]:
        """A new attachment, and a stage that trains nothing else."""
        attachment = attach(kind, job.model, size, job.seed)
        stage = self.stage(job, "Learning", job.named(attachment.parameters()))
        if silenced:
            attachment.silence()
        return attachment, stage

    def rates(self, job: Job, like: Mapping[str, nn.Parameter]) -> dict[str, float]:
        """Each matrix learns in proportion to its size. In T5, sizes differ a hundredfold between matrices."""
        sizes = {name: size_of(value) / job.typical_size if value.dim() > 1 else 1 for name, value in like.items()}
        return {name: self.schedule[2] * _coarse(size) for name, size in sizes.items()}


def _coarse(size: float) -> float:
    """To the nearest quarter of an octave, so that the optimizer steps many weights at once."""
    return 2 ** (round(4 * math.log2(size)) / 4) if size else 0.0
