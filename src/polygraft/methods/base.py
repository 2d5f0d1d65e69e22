"""What a method is given, and the settings that all methods share."""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt
from torch import Tensor, nn

from polygraft import team
from polygraft.data.bitext import Bitext
from polygraft.models.model import Model
from polygraft.modules.plugin import Plugin
from polygraft.retention.rehearsal import Rehearsal
from polygraft.training.batching import Stream
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage

# Passes over the bitext fall with the cube root of model size times data size: a larger model learns from fewer.
ONE_PASS_AT = 4e13  # parameters times target tokens
MOST_PASSES = 12
LEAST_STEPS = 100


@dataclass
class Job:
    engine: Engine
    bitexts: list[Bitext]  # to learn, one a direction
    examples: list[Examples]  # the same, tokenized
    old: list[Bitext]  # human translations in directions to keep, if the user has any
    rehearsal: Rehearsal
    folder: Path  # for what a resumed run should not compute again
    seed: int
    plugin: Plugin | None = field(default=None, init=False)  # set by a method whose result is not a stock model

    @property
    def model(self) -> Model:
        return self.engine.model

    @property
    def tokens(self) -> int:
        return sum(examples.tokens for examples in self.examples)

    def named(self, parameters: Iterable[nn.Parameter]) -> dict[str, nn.Parameter]:
        """The parameters by name, less those that must never train."""
        wanted = set(parameters).difference(self.model.fixed_parameters())
        return {name: parameter for name, parameter in self.model.network.named_parameters() if parameter in wanted}

    def old_examples(self, size: int) -> Examples:
        """Examples of what the base does well: the user's old data if there is any, and otherwise the base's own."""
        family = self.model.family
        samples = [bitext.sample(-(-size // len(self.old)), self.seed) for bitext in self.old]
        parts = [
            Examples.encode(family, each.direction, each.sources, each.targets).fitting(family) for each in samples
        ]
        found = Examples.join(parts) if parts else self.rehearsal.kept(size, self.seed)
        # A base that writes nothing usable can still be asked what it makes of the bitext.
        return found if len(found) else self.examples[0].sample(size, self.seed)

    def stored(self, name: str, parts: Iterable[Examples]) -> Examples:
        path = self.folder / f"{name}.arrow"
        if not team.agreed(path.exists()):
            if team.leads():
                Examples.store(parts, path)
            else:  # making the parts takes every process
                deque(parts, maxlen=0)
            team.wait()
        return Examples.store([], path)


class Method(BaseModel):
    """A method's fields are its options. Those left as None are chosen from the model and the data."""

    model_config = ConfigDict(extra="forbid")
    name: ClassVar[str]
    enforces_budget: ClassVar[bool] = False  # steering a baseline would falsify a comparison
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
        size = sum(parameter.numel() for parameter in job.model.network.parameters())
        batch = self.batch_tokens or min(max(64 * round(math.sqrt(job.tokens) / 26), 256), 16384)
        epochs = self.epochs or min(max(math.cbrt(ONE_PASS_AT / (size * job.tokens)), 1), MOST_PASSES)
        steps = max(math.ceil(epochs * job.tokens / batch), 1 if self.epochs else LEAST_STEPS)
        width, depth = job.model.head_weight.shape[1], len(job.model.family.layers(job.model.network, "decoder"))
        rate = self.relative_rate * typical_size(job.model) / math.sqrt(width * depth)
        return {"batch_tokens": batch, "steps": steps, "learning_rate": float(f"{rate:.2g}")}

    def resolved(self, job: Job) -> Self:
        return self.model_copy(
            update={key: value for key, value in self.choose(job).items() if getattr(self, key) is None}
        )

    @property
    def schedule(self) -> tuple[int, int, float]:
        """Steps, tokens a batch and learning rate, once they are resolved."""
        assert self.steps and self.batch_tokens and self.learning_rate
        return self.steps, self.batch_tokens, self.learning_rate

    def stream(self, job: Job, pools: list[Examples], share: float = 1.0) -> Stream:
        return Stream(pools, max(1, round(share * self.schedule[1])), job.seed, self.temperature)

    def rates(self, job: Job, like: Mapping[str, nn.Parameter]) -> dict[str, float]:
        """Each matrix learns in proportion to its size. In T5, sizes differ a hundredfold between matrices."""
        rate, typical = self.schedule[2], typical_size(job.model)
        return {name: rate * size_of(value) / typical if value.dim() > 1 else rate for name, value in like.items()}


def size_of(weight: Tensor) -> float:
    """The root mean square, from a few rows spread over the matrix."""
    return float(weight.detach()[:: max(1, len(weight) // 64)].float().square().mean().sqrt())


def typical_size(model: Model) -> float:
    return median(size_of(module.weight) for module in model.network.modules() if isinstance(module, nn.Linear))
