"""Low forgetting risk regions (Gu et al., EMNLP 2022): fine-tuning that clamps each weight into its own interval.

Norms and position embeddings are frozen. CM's Fisher matrix comes from each sentence's gradient, not each batch's.
OM's probe learns from the base's stored likeliest tokens, and runs for a share of the steps, not for 5,000.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from polygraft.methods.finetune import Finetune
from polygraft.methods.job import Job
from polygraft.training.losses import fisher_penalty, translation
from polygraft.training.stage import Stage, Term

Weights = dict[str, nn.Parameter]
Intervals = Mapping[str, tuple[Tensor, Tensor]]


class LfrCm(Finetune):
    """The curvature method: the weights that matter most are fixed, and others may move by a share of themselves."""

    name = "lfr-cm"
    relative_rate = 0.5

    fixed: float = Field(0.75, ge=0, lt=1)  # the share of each tensor
    region: PositiveFloat = 0.4
    fisher_sentences: PositiveInt = 500

    def stages(self, job: Job) -> Iterator[Stage]:
        weights = _movable(job)
        fisher, origin = job.fisher(weights, self.fisher_sentences), job.copies(weights)
        intervals = {
            name: curvature_interval(origin.pop(name), fisher.pop(name), self.fixed, self.region) for name in weights
        }
        yield self.stage(job, "LFR-CM", weights, after_step=partial(clamp, weights, intervals))


class LfrOm(Finetune):
    """The output method: a weight may go as far as it did in a probe that wandered while keeping the old outputs."""

    name = "lfr-om"
    relative_rate = 0.5

    reward: NonNegativeFloat = 10.0  # of the probe's mean squared distance from the base
    probe_steps: PositiveFloat = 0.5  # for each step on the bitext
    old_sentences: PositiveInt = 2000

    def stages(self, job: Job) -> Iterator[Stage]:
        weights = _movable(job)
        origin = job.copies(weights)
        old = job.taught("old", job.old_examples(self.old_sentences))
        rewarded = job.named(set(weights.values()) - set(job.model.embeddings()))
        count = sum(weight.numel() for weight in rewarded.values())
        slopes = dict.fromkeys(rewarded, torch.tensor(-self.reward / count))
        yield self.stage(
            job,
            "Probing",
            weights,
            terms=[Term(self.stream(job, [old]), {"divergence": (1.0, translation)})],
            steps=max(1, round(self.probe_steps * self.schedule[0])),
            penalty=partial(fisher_penalty, rewarded, origin, slopes),
            keeps_best=False,
            dropout=True,  # without its noise, neither term has a gradient at the start
        )
        intervals = {name: torch.stack([origin[name], far]).aminmax(dim=0) for name, far in job.copies(weights).items()}
        for name, weight in weights.items():
            weight.data.copy_(origin.pop(name))
        yield self.stage(job, "LFR-OM", weights, after_step=partial(clamp, weights, intervals))


def curvature_interval(origin: Tensor, fisher: Tensor, fixed: float, region: float) -> tuple[Tensor, Tensor]:
    free = fisher <= fisher.flatten().kthvalue(max(1, round((1 - fixed) * fisher.numel()))).values
    radius = region * origin.abs() * free
    return origin - radius, origin + radius


def clamp(weights: Weights, intervals: Intervals) -> None:
    for name, weight in weights.items():
        weight.data.clamp_(*intervals[name])


def _movable(job: Job) -> Weights:
    linears = (module for module in job.model.network.modules() if isinstance(module, nn.Linear))
    return job.named([*job.model.embeddings(), *(weight for linear in linears for weight in linear.parameters())])
