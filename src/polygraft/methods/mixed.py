"""Mixed fine-tuning (Sun et al., WMT 2019): every weight, on the bitext and old data together, sampled at T = 20.

Each of the user's old directions is a pool of its own. Text that the base writes is one pool, as large as the bitext.
"""

import math
from collections.abc import Iterator

from pydantic import PositiveFloat

from polygraft.methods.finetune import Finetune
from polygraft.methods.job import Job
from polygraft.training.stage import Stage, Term

MOST_WRITTEN = 200_000


class MixedFinetune(Finetune):
    name = "mixed-ft"
    rehearses = True
    relative_rate = 0.04

    temperature: PositiveFloat = 20.0

    def stages(self, job: Job) -> Iterator[Stage]:
        old = [job.encoded(bitext) for bitext in job.old]
        old = old or [job.old_examples(min(sum(map(len, job.examples)), MOST_WRITTEN))]
        stream = self.stream(job, [*job.examples, *filter(len, old)])
        steps = math.ceil(self.schedule[0] / stream.shares[: len(job.examples)].sum())  # as many on the bitext
        parameters = job.named(job.model.network.parameters())
        yield self.stage(job, "Mixed fine-tuning", parameters, terms=[Term(stream)], steps=steps)
