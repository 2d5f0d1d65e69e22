"""SixT (Chen et al., EMNLP 2021, and SixT+, ACL 2022): train the decoder, then the layers of both stacks.

The embeddings stay frozen. The second stage has the authors' proportions: a tenth of the steps, at a fifth of the rate.
They also remove a residual connection from the encoder, which a stock checkpoint could not express.
"""

from collections.abc import Iterator
from dataclasses import replace

from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage


class Sixt(Method):
    name = "sixt"
    relative_rate = 0.04

    second_stage: bool = True  # False is the paper's SixT†

    def least_trained(self, shape: Shape) -> int:
        return shape.depth * shape.layer

    def stages(self, job: Job) -> Iterator[Stage]:
        model = job.model
        tables = {*model.embeddings(), *model.positions()}
        decoder = job.named(set(model.decoder.parameters()) - tables)
        yield self.stage(job, "Training the decoder", decoder)
        if self.second_stage:
            stage = self.stage(job, "Training both stacks", job.named(set(model.network.parameters()) - tables))
            rates = {name: rate / 5 for name, rate in stage.rates.items()}
            yield replace(stage, steps=max(1, stage.steps // 10), rates=rates)
