"""Elastic weight consolidation (Kirkpatrick et al., PNAS 2017): fine-tuning under a Fisher penalty on every weight.

The Fisher matrix is per target token, as for LCCA, so the penalty is in nats a token.
"""

from collections.abc import Iterator
from functools import partial

from pydantic import NonNegativeFloat, PositiveInt

from polygraft.methods.finetune import Finetune
from polygraft.methods.job import Job
from polygraft.training.losses import fisher_penalty
from polygraft.training.stage import Stage


class Ewc(Finetune):
    name = "ewc"
    relative_rate = 0.1

    penalty: NonNegativeFloat = 20.0  # lambda
    fisher_sentences: PositiveInt = 500

    def stages(self, job: Job) -> Iterator[Stage]:
        parameters = job.named(job.model.network.parameters())
        fisher = {name: self.penalty * value for name, value in job.fisher(parameters, self.fisher_sentences).items()}
        yield self.stage(
            job, "EWC", parameters, penalty=partial(fisher_penalty, parameters, job.copies(parameters), fisher)
        )
