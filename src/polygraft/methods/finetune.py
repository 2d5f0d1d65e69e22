"""Plain fine-tuning of every weight (Luong and Manning, 2015): the most gain, and no guard against forgetting."""

from collections.abc import Iterator

from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage


class Finetune(Method):
    name = "finetune"
    relative_rate = 0.05

    def least_trained(self, shape: Shape) -> int:
        return shape.parameters

    def stages(self, job: Job) -> Iterator[Stage]:
        yield self.stage(job, "Fine-tuning", job.named(job.model.network.parameters()))
