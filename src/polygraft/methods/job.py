"""What a method is given."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median

from torch import Tensor, nn

from polygraft import team
from polygraft.core.languages import Direction
from polygraft.data.bitext import Bitext
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment, size_of
from polygraft.modules.plugin import Plugin
from polygraft.retention.rehearsal import Rehearsal
from polygraft.training.checkpoints import remembered
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.fisher import diagonal_fisher
from polygraft.training.teaching import taught

ROWS_AT_ONCE = 20_000  # that a teacher predicts and stores


@dataclass
class Job:
    engine: Engine
    bitexts: list[Bitext]  # to learn, one a direction
    examples: list[Examples]  # the same, tokenized
    old: list[Bitext]  # human translations in directions to keep, if the user has any
    rehearsal: Rehearsal
    folder: Path  # for what a resumed run should not compute again
    seed: int
    is_fresh: bool = False  # whether the weights are random
    plugin: Plugin | None = field(default=None, init=False)  # set by a method whose result is not a stock model
    typical_size: float = field(init=False)  # of a weight of the base: the median over its matrices
    _fishers: Iterator[int] = field(default_factory=count, init=False)

    def __post_init__(self) -> None:
        linears = (module for module in self.model.network.modules() if isinstance(module, nn.Linear))
        self.typical_size = median(size_of(linear.weight) for linear in linears)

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

    def encoded(self, bitext: Bitext) -> Examples:
        family = self.model.family
        parts = (Examples.encode(family, bitext.direction, *sides).fitting(family) for sides in bitext.chunks())
        return Examples.join(parts)

    def old_examples(self, size: int) -> Examples:
        """Examples of what the base does well: the user's old data if there is any, and otherwise the base's own."""
        parts = [self.encoded(bitext.sample(-(-size // len(self.old)), self.seed)) for bitext in self.old]
        found = Examples.join(parts) if parts else self.rehearsal.kept(size, self.seed)
        # A base that writes nothing usable can still be asked what it makes of the bitext.
        return found if len(found) else self.examples[0].sample(size, self.seed)

    def fisher(self, parameters: Mapping[str, nn.Parameter], sentences: int) -> dict[str, Tensor]:
        """How much each weight matters to the old directions."""

        def compute() -> dict[str, Tensor]:
            examples = self.old_examples(sentences)
            self.rehearsal.writer.close()
            return diagonal_fisher(self.engine, parameters, examples, sample_labels=not self.old, seed=self.seed)

        found = remembered(self.folder / f"fisher-{next(self._fishers)}.pt", compute)
        return {name: value.to(self.engine.hardware.device) for name, value in found.items()}

    def copies(self, parameters: Mapping[str, nn.Parameter]) -> dict[str, Tensor]:
        """The weights as they are now, on the device that trains them."""
        return {name: value.detach().to(self.engine.hardware.device, copy=True) for name, value in parameters.items()}

    @property
    def directions(self) -> list[Direction]:
        return list(dict.fromkeys(bitext.direction for bitext in self.bitexts))

    def keep_as_plugin(self, attachment: Attachment, *, joint: bool = False) -> None:
        """`joint` says that the model's own weights have been trained too."""
        targets = list(dict.fromkeys(direction.target for direction in self.directions))
        self.plugin = Plugin(self.model, attachment, targets, self.model.name, joint)

    def taught(self, name: str, examples: Examples, *, trust: float = 1.0, through: str = "source") -> Examples:
        """The examples with the model's present predictions, stored part by part."""
        starts = range(0, len(examples), ROWS_AT_ONCE)
        parts = (Examples(examples.table.slice(start, ROWS_AT_ONCE)) for start in starts)
        self.rehearsal.writer.close()  # or two copies of the base would be in memory
        with self.engine.working():
            made = (taught(self.engine, part, trust=trust, through=through) for part in parts)
            return Examples.join(self.stored(f"{name}-{start}", each) for start, each in zip(starts, made, strict=True))

    def stored(self, name: str, parts: Iterable[Examples]) -> Examples:
        path = self.folder / f"{name}.arrow"
        if not team.agreed(path.exists()):
            if team.leads():
                Examples.store(parts, path)
            else:  # making the parts takes every process
                deque(parts, maxlen=0)
            team.wait()
        return Examples.store([], path)
