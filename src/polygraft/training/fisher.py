"""How much each weight matters to what the model already does."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from polygraft import team
from polygraft.core.progress import progress
from polygraft.training.batching import Batch
from polygraft.training.engine import Engine, Pass
from polygraft.training.examples import Examples


def diagonal_fisher(
    engine: Engine, parameters: Mapping[str, nn.Parameter], examples: Examples, *, sample_labels: bool, seed: int
) -> dict[str, torch.Tensor]:
    """Eq. 8's diagonal: squared gradients of each sentence's log-likelihood, summed, per target token.

    Dividing by tokens makes F (theta - theta*)^2 / 2 an estimate of KL in nats a token, whatever the model's size.
    On text that the model wrote, sample the labels: its own first choices give gradients that are too small.
    """
    tokens = 0
    with engine.working(parameters.values()), progress("Estimating the Fisher matrix", len(examples)) as advance:
        fisher = {name: torch.zeros_like(parameter) for name, parameter in parameters.items()}
        for row in range(team.rank(), len(examples), team.size()):
            batch, generator = Batch(examples, np.array([row])), torch.Generator().manual_seed(hash((seed, row)))
            forward = Pass(engine, batch, engine.head.shortlist(batch, generator))
            with engine.hardware.autocast():
                likelihood = (
                    _sampled(forward, generator) if sample_labels else forward.log_probs(forward.labels[:, None])
                )
            gradients = torch.autograd.grad(likelihood.sum(), list(parameters.values()))
            for total, gradient in zip(fisher.values(), gradients, strict=True):
                total.addcmul_(gradient, gradient)
            tokens += len(likelihood)
            advance(team.size())
    team.add_up(list(fisher.values()))
    tokens = sum(team.gathered(tokens))
    return {name: total / tokens for name, total in fisher.items()}


def _sampled(forward: Pass, generator: torch.Generator) -> torch.Tensor:
    log_probs = torch.cat([part for _, part in forward.logits()]).float().log_softmax(-1)
    labels = torch.multinomial(log_probs.detach().exp().cpu(), 1, generator=generator)
    return log_probs.gather(1, labels.to(log_probs.device))
