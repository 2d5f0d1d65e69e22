"""A bilingual model trained from nothing on the bitext (Vaswani et al., 2017).

The LCCA paper trains a Transformer-big. This has the base's shape and vocabulary, so that it can stand in its place.
"""

from collections.abc import Iterator

import torch
from transformers import AutoModelForSeq2SeqLM

from polygraft.methods.finetune import Finetune
from polygraft.methods.job import Job
from polygraft.methods.multilingual import FRESH_PASSES
from polygraft.models.quiet import quiet
from polygraft.training.stage import Stage


class Scratch(Finetune):
    name = "scratch"
    relative_rate = 0.5

    dropout: bool = True

    def usual_steps(self, job: Job) -> int:
        return super().usual_steps(job) * (1 if self.epochs else FRESH_PASSES)

    def stages(self, job: Job) -> Iterator[Stage]:
        parameters = job.named(job.model.network.parameters())
        torch.manual_seed(job.seed)
        with quiet():
            fresh = AutoModelForSeq2SeqLM.from_config(job.model.network.config, dtype=torch.float32).state_dict()
        for name, parameter in parameters.items():
            parameter.data = fresh[name].clone()
        if job.model.family.has_separate_head:  # transformers gives it the embedding's values, which are far too large
            job.model.head_weight.data.normal_(std=job.model.width**-0.5)
        for table in job.model.embeddings():
            table.data[job.model.frozen_rows] = 0
        del fresh
        yield self.stage(job, "Training from scratch", parameters)
