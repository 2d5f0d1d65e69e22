"""LCCA: "Learn and Consolidate", Huang, Li, Liu, Sun and Liu, EMNLP 2023.

Departures from the paper, explained in docs/lcca.md: the learning module's output starts at zero (eq. 3); the
positive is in the denominator (eq. 5); the teacher's likeliest tokens are stored, and the rest count as one (eq. 6);
the penalty is added and weighted by the Fisher matrix (eq. 9); lambda is steered to meet the forgetting budget.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import AfterValidator, FilePath, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from polygraft.core.errors import InputError
from polygraft.methods.base import Method
from polygraft.methods.code_switching import Dictionary, with_positives
from polygraft.methods.job import Job
from polygraft.models.families.base import STACKS
from polygraft.modules.learning_module import penultimate_ffn
from polygraft.training.losses import Loss, contrastive, fisher_penalty, reverse_distillation, translation
from polygraft.training.stage import Restraint, Stage, Term

MOST_DISTILLED = 1_000_000  # pairs of each direction; the teacher's predictions take about 3 kB a pair on disk
AMPLE_TOKENS = 1_000_000  # to distil into two FFNs; a run that is four times as long takes a quarter of its steps
STEERED_LAMBDA = Restraint(start=3.0, least=1e-3, most=1e5)


class Lcca(Method):
    name = "lcca"
    relative_rate = 0.7

    learner: Literal["parallel", "serial", "adapter", "lora", "prefix", "none"] = "parallel"  # Tables 1, 3 and 4
    contrastive: NonNegativeFloat = 1.0  # the weight of eq. 5
    dictionary: Annotated[FilePath, AfterValidator(Path.resolve)] | None = (
        None  # word pairs, for code-switched positives
    )
    literal_copy: bool = False  # eq. 3 as written
    consolidate: bool = True  # False keeps the learning module as a plug-in
    consolidation: PositiveFloat | None = None  # its steps, for each of the learning stage
    divergence: Literal["forward", "reverse"] = "forward"  # KL(teacher || student), or the other way
    penalty: NonNegativeFloat | None = None  # a fixed lambda; None steers it by the budget
    fisher_sentences: PositiveInt = 500

    @property
    def enforces_budget(self) -> bool:
        """A fixed lambda is a point of the paper's Fig. 4, which trimming would move."""
        return self.consolidate and self.penalty is None

    @property
    def saves_plugin(self) -> bool:
        return not self.consolidate

    def check(self) -> None:
        if self.learner == "none" and not self.consolidate:
            raise InputError("With learner=none and consolidate=false, nothing would train. Leave out one of them.")
        if self.dictionary:
            Dictionary.read(self.dictionary)

    def choose(self, job: Job) -> dict[str, object]:
        seen = (self.steps or self.usual_steps(job)) * self.usual_batch(job)
        return super().choose(job) | {"consolidation": round(min(max(AMPLE_TOKENS / seen, 0.25), 1), 2)}

    def stages(self, job: Job) -> Iterator[Stage]:
        ffns = [penultimate_ffn(job.model, stack) for stack in STACKS]
        originals = job.named(p for ffn in ffns for linear in (*ffn.inputs, ffn.output) for p in linear.parameters())
        fisher = job.fisher(originals, self.fisher_sentences) if self.consolidate else {}
        if self.learner == "none":
            yield self._consolidation(job, originals, fisher)
            return
        module, stage = self.attached(job, self.learner, silenced=not self.literal_copy)
        yield replace(stage, terms=[self._contrasted(job)]) if self.contrastive else stage
        if not self.consolidate:
            job.keep_as_plugin(module)
            return
        steps = max(1, round((self.consolidation or 1) * self.schedule[0]))
        seen = min(math.ceil(self.pairs_seen(job, steps)), MOST_DISTILLED)
        pools = [job.taught(f"distilled-{n}", each.sample(seen, job.seed)) for n, each in enumerate(job.examples)]
        module.detach(job.model)
        loss = translation if self.divergence == "forward" else reverse_distillation
        term = Term(self.stream(job, pools), {"distillation": (1.0, loss)})
        yield replace(self._consolidation(job, originals, fisher), terms=[term], steps=steps)

    def _contrasted(self, job: Job) -> Term:
        words = Dictionary.read(self.dictionary) if self.dictionary else None
        parts = (with_positives(job.model.family, bitext, words, job.seed) for bitext in job.bitexts)
        pools = [job.stored(f"positives-{n}", part) for n, part in enumerate(parts)]
        losses: dict[str, tuple[float, Loss]] = {"translation": (1.0, translation)}
        losses["contrastive"] = (self.contrastive, contrastive)
        tap = penultimate_ffn(job.model, "encoder").output if self.learner in ("parallel", "serial") else None
        return Term(self.stream(job, pools), losses, tap=tap)

    def _consolidation(self, job: Job, originals: dict[str, nn.Parameter], fisher: dict[str, torch.Tensor]) -> Stage:
        if self.penalty is not None:
            fisher = {name: self.penalty * value for name, value in fisher.items()}
        penalty = partial(fisher_penalty, originals, job.copies(originals), fisher)
        stage = self.stage(job, "Consolidation", originals, penalty=penalty)
        return replace(stage, restraint=STEERED_LAMBDA, checks=12) if self.enforces_budget else stage
