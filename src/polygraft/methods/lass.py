"""LaSS (Lin et al., ACL 2021): fine-tune and prune for each direction, then train the base through those masks."""

from collections.abc import Iterator

import torch
from pydantic import Field, PositiveFloat

from polygraft.methods.job import Job
from polygraft.methods.multilingual import Multilingual
from polygraft.modules.kinds import attach
from polygraft.modules.masks import SubNetworks
from polygraft.training.stage import Stage


class Lass(Multilingual):
    name = "lass"

    pruned: float = Field(0.3, gt=0, lt=1)  # alpha, the share of each matrix that a direction does without
    search: PositiveFloat = 0.5  # steps of fine-tuning for all the masks, for each of the joint training

    @property
    def saves_plugin(self) -> bool:
        return True

    def stages(self, job: Job) -> Iterator[Stage]:
        masks = attach(self.name, job.model, directions=list(map(str, job.directions)))
        assert isinstance(masks, SubNetworks)
        weights = job.named(job.model.network.parameters())
        base = {name: weight.detach().clone() for name, weight in weights.items()}
        steps = max(1, round(self.search * self.schedule[0] / len(job.directions)))
        for slot, direction in enumerate(job.directions):
            own = self.term(self.stream(job, [pool for pool in job.examples if pool.direction == direction]))
            yield self.stage(job, f"Finding {direction}", weights, terms=[own], steps=steps, keeps_best=False, checks=1)
            masks.prune(slot, self.pruned)
            for name, weight in weights.items():
                weight.data.copy_(base[name])
        del base
        keeper = Keeper(masks)
        yield self.stage(job, "Training through the masks", weights, before_step=keeper.note, after_step=keeper.restore)
        job.keep_as_plugin(masks, joint=True)


class Keeper:
    """A weight outside the mask has no gradient, but Adam's momentum would move it."""

    def __init__(self, masks: SubNetworks) -> None:
        self.masks, self.before = masks, list[torch.Tensor]()

    def note(self) -> None:
        self.before = [weight.detach().clone() for weight, _ in self.masks.in_use()]

    def restore(self) -> None:
        for weight, mask in self.masks.in_use():
            torch.where(mask, weight.data, self.before.pop(0), out=weight.data)
