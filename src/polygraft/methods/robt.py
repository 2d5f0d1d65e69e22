"""Random online back-translation (Zhang et al., ACL 2020): each batch is joined by one that the model makes of it.

The model translates the batch's targets into a random other language, and learns to translate them back.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from polygraft import team
from polygraft.core.languages import Direction
from polygraft.methods.job import Job
from polygraft.methods.multilingual import Multilingual
from polygraft.models.decoding import eager_decoder
from polygraft.training.batching import Batch
from polygraft.training.examples import Examples
from polygraft.training.stage import Stage


class Robt(Multilingual):
    name = "robt"
    relative_rate = 0.1

    def stages(self, job: Job) -> Iterator[Stage]:
        stream = self.stream(job, job.examples)
        terms = [
            self.term(stream),
            replace(self.term(stream, "back-translated"), rewrite=partial(back_translated, job)),
        ]
        weights = job.named(job.model.network.parameters())
        # It is for the directions that validation does not have.
        yield self.stage(job, "Back-translating", weights, terms=terms, keeps_best=False)


def back_translated(job: Job, batch: Batch) -> Batch:
    """The batch's targets with new sources, or the batch itself if the model can write none."""
    assert batch.examples.direction
    family, target = job.model.family, batch.examples.direction.target
    known = dict.fromkeys([*(side for direction in job.directions for side in direction), *job.rehearsal.scope.weights])
    back = [Direction(target, other) for other in known if not other.matches(target)]
    if not (back := [each for each in back if family.supports(each) and family.supports(each.reversed())]):
        return batch
    direction = back[int(torch.randint(len(back), ()))]
    labels = [row.tolist() for row in batch.examples.rows("target", batch.indices)]
    with job.engine.hardware.autocast():
        translate = partial(eager_decoder(job.model).translate, direction=direction, retry=False)
        written = team.divided(translate, family.decode(labels))
    made = Examples.of(source=family.encode_sources(written, direction.reversed()), target=labels)
    made = replace(made, direction=direction.reversed()).fitting(family)
    return Batch(made, np.arange(len(made))) if len(made) else batch
