"""Plain fine-tuning of every weight (Luong and Manning, 2015): the most gain, and no guard against forgetting."""

from collections.abc import Iterator

from polygraft.methods.base import Job, Method
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage, Term


class Finetune(Method):
    name = "finetune"
    relative_rate = 0.3

    def least_trained(self, shape: Shape) -> int:
        return shape.parameters

    def stages(self, job: Job) -> Iterator[Stage]:
        parameters = job.named(job.model.network.parameters())
        terms = [Term(self.stream(job, job.examples))]
        yield Stage(
            "Fine-tuning", parameters, terms, self.schedule[0], self.rates(job, parameters), dropout=self.dropout
        )
