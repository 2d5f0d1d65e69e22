"""The paper's parameter-isolation baselines: new weights learn, and the base's are frozen. See `modules/` for each.

LoRA is merged into a stock checkpoint, so that every direction feels it. The others cannot be, and become plug-ins.
"""

from collections.abc import Iterator

from pydantic import PositiveInt

from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.modules.lora import LowRank
from polygraft.training.stage import Stage


class Lora(Method):
    name = "lora"
    relative_rate = 0.1

    size: PositiveInt = 16  # the rank

    def stages(self, job: Job) -> Iterator[Stage]:
        attachment, stage = self.attached(job, "lora", self.size)
        yield stage
        assert isinstance(attachment, LowRank)
        attachment.fold(job.model)


class Adapter(Method):
    name = "adapter"
    relative_rate = 0.15

    size: PositiveInt | None = None  # the inner width; a quarter of the model's

    @property
    def saves_plugin(self) -> bool:
        return True

    def stages(self, job: Job) -> Iterator[Stage]:
        attachment, stage = self.attached(job, self.name, self.size)
        yield stage
        job.keep_as_plugin(attachment)


class Prefix(Adapter):
    name = "prefix"
    relative_rate = 1.5

    size: PositiveInt | None = 32  # the length
