"""LCCA: "Learn and Consolidate", Huang, Li, Liu, Sun and Liu, EMNLP 2023.

Departures from the paper, explained in docs/lcca.md: the learning module's output starts at zero (eq. 3); the
positive is in the denominator (eq. 5); the teacher's likeliest tokens are stored, and the rest count as one (eq. 6);
the penalty is added and weighted by the Fisher matrix (eq. 9); lambda is steered to meet the forgetting budget.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import AfterValidator, FilePath, NonNegativeFloat, PositiveInt
from torch import nn

from polygraft.methods.base import Job, Method
from polygraft.methods.code_switching import Dictionary, with_positives
from polygraft.models.families.base import STACKS
from polygraft.modules.parallel_ffn import LearningModule, penultimate_ffn
from polygraft.modules.plugin import Plugin
from polygraft.training.examples import Examples
from polygraft.training.fisher import diagonal_fisher
from polygraft.training.losses import Loss, contrastive, fisher_penalty, reverse_distillation, translation
from polygraft.training.stage import Restraint, Stage, Term
from polygraft.training.teaching import taught

MOST_DISTILLED = 1_000_000  # pairs of each direction; the teacher's predictions take about 3 kB a pair on disk
STEERED_LAMBDA = Restraint(start=3.0, least=1e-3, most=1e5)


class Lcca(Method):
    name = "lcca"
    enforces_budget = True
    relative_rate = 0.7

    contrastive: NonNegativeFloat = 1.0  # the weight of eq. 5
    dictionary: Annotated[FilePath, AfterValidator(Path.resolve)] | None = (
        None  # word pairs, for code-switched positives
    )
    literal_copy: bool = False  # eq. 3 as written
    consolidate: bool = True  # False keeps the learning module as a plug-in
    divergence: Literal["forward", "reverse"] = "forward"  # KL(teacher || student), or the other way
    penalty: NonNegativeFloat | None = None  # a fixed lambda; None steers it by the budget
    fisher_sentences: PositiveInt = 500

    @property
    def saves_plugin(self) -> bool:
        return not self.consolidate

    def check(self) -> None:
        if self.dictionary:
            Dictionary.read(self.dictionary)

    def stages(self, job: Job) -> Iterator[Stage]:
        ffns = [penultimate_ffn(job.model, stack) for stack in STACKS]
        originals = job.named(p for ffn in ffns for linear in (*ffn.inputs, ffn.output) for p in linear.parameters())
        dictionary = Dictionary.read(self.dictionary) if self.dictionary else None
        fisher = self._fisher(job, originals) if self.consolidate else {}
        module = LearningModule(job.model)
        rates = self.rates(job, job.named(module.parameters()))
        if not self.literal_copy:
            module.silence()
        yield self._learning(job, module, rates, dictionary)
        if not self.consolidate:
            job.plugin = Plugin(job.model, module, [bitext.direction.target for bitext in job.bitexts])
            return
        with job.engine.working():
            samples = (examples.sample(MOST_DISTILLED, job.seed) for examples in job.examples)
            pools = [job.stored(f"distilled-{n}", taught(job.engine, sample)) for n, sample in enumerate(samples)]
        module.detach(job.model)
        yield self._consolidation(job, originals, pools, fisher)

    def _learning(self, job: Job, module: LearningModule, rates: dict[str, float], words: Dictionary | None) -> Stage:
        losses: dict[str, tuple[float, Loss]] = {"translation": (1.0, translation)}
        pools = job.examples
        if self.contrastive:
            losses["contrastive"] = (self.contrastive, contrastive)
            parts = (with_positives(job.model.family, bitext, words, job.seed) for bitext in job.bitexts)
            pools = [job.stored(f"positives-{n}", part) for n, part in enumerate(parts)]
        term = Term(self.stream(job, pools), losses, tap=penultimate_ffn(job.model, "encoder").output)
        return Stage("Learning", job.named(module.parameters()), [term], self.schedule[0], rates, dropout=self.dropout)

    def _consolidation(
        self, job: Job, originals: dict[str, nn.Parameter], pools: list[Examples], fisher: dict[str, torch.Tensor]
    ) -> Stage:
        origin = {name: value.detach().to(job.engine.hardware.device, copy=True) for name, value in originals.items()}
        loss = translation if self.divergence == "forward" else reverse_distillation
        fixed = None if self.penalty is None else Restraint(self.penalty, self.penalty, self.penalty)
        return Stage(
            "Consolidation",
            originals,
            [Term(self.stream(job, pools), {"distillation": (1.0, loss)})],
            self.schedule[0],
            self.rates(job, originals),
            penalty=partial(fisher_penalty, originals, origin, fisher),
            restraint=fixed or STEERED_LAMBDA,
            checks=12,
        )

    def _fisher(self, job: Job, parameters: dict[str, nn.Parameter]) -> dict[str, torch.Tensor]:
        examples = job.old_examples(self.fisher_sentences)
        return diagonal_fisher(job.engine, parameters, examples, sample_labels=not job.old, seed=job.seed)
