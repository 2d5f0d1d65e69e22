"""Losses. Equation numbers are those of LCCA (Huang et al., EMNLP 2023)."""

from collections.abc import Callable, Mapping

import torch
from torch import nn
from torch.nn import functional

from polygraft import team
from polygraft.training.engine import Encoded, Pass

Loss = Callable[[Pass], torch.Tensor]  # a mean over the batch
TINY = 1e-6


def translation(forward: Pass) -> torch.Tensor:
    """KL(wanted || model) a token: cross-entropy on plain examples (eq. 4), distillation on taught ones (eq. 6)."""
    return token_losses(forward).mean()


def token_losses(forward: Pass) -> torch.Tensor:
    ids, probs = forward.wanted
    return divergence(probs, forward.log_probs(ids))


def overconfidence(forward: Pass) -> torch.Tensor:
    """The label's logit less the mean logit. Adding a share of it to cross-entropy is label smoothing by that share."""
    weight, bias = forward.engine.head.weight, forward.engine.model.head_bias
    gap = (forward.hidden * (functional.embedding(forward.labels, weight) - weight.mean(0))).sum(-1)
    return (gap if bias is None else gap + bias[forward.labels] - bias.mean()).mean()


def reverse_distillation(forward: Pass) -> torch.Tensor:
    """KL(model || teacher) a token: eq. 6 in the order that the paper writes it."""
    ids, probs = forward.wanted
    return divergence(forward.log_probs(ids).exp(), probs.clamp_min(TINY).log()).mean()


def divergence(p: torch.Tensor, log_q: torch.Tensor) -> torch.Tensor:
    """KL(p || q) from the probabilities of k tokens, [positions, k], with all other tokens as one more outcome."""
    p_rest, q_rest = (1 - p.sum(-1)).clamp_min(0), (1 - log_q.exp().sum(-1)).clamp_min(TINY)
    listed = (p * (p.clamp_min(TINY).log() - log_q)).sum(-1)
    return listed + p_rest * (p_rest.clamp_min(TINY).log() - q_rest.log())


def contrastive(forward: Pass, temperature: float = 0.1) -> torch.Tensor:
    """Eq. 5: each source should lie nearer to its own `positive` than to the others of the batch."""
    own = [row.tobytes() for row in forward.batch.examples.rows("positive", forward.batch.indices)]
    texts = [text for part in team.gathered(own) for text in part]
    firsts = torch.tensor([texts.index(text) for text in texts], device=forward.device)
    anchors, positives = (team.concatenated(pooled(side)) for side in (forward.source, forward.encode("positive")))
    return info_nce(anchors, positives, firsts[:, None] == firsts, temperature)


def info_nce(anchors: torch.Tensor, positives: torch.Tensor, same: torch.Tensor, temperature: float) -> torch.Tensor:
    """`same[i, j]` marks positive j as a copy of positive i, which is then no negative."""
    with torch.autocast(anchors.device.type, enabled=False):
        scores = functional.normalize(anchors, dim=-1) @ functional.normalize(positives, dim=-1).T / temperature
    own = torch.arange(len(anchors), device=anchors.device)
    return functional.cross_entropy(scores.masked_fill(same & (own[:, None] != own), -torch.inf), own)


def pooled(encoded: Encoded) -> torch.Tensor:
    mask = encoded.mask[..., None]
    return (encoded.tapped.float() * mask).sum(1) / mask.sum(1)


def fisher_penalty(
    parameters: Mapping[str, nn.Parameter], origin: Mapping[str, torch.Tensor], fisher: Mapping[str, torch.Tensor]
) -> torch.Tensor:
    """The sum of F (theta - theta*)^2, as eq. 9's prose describes it."""
    return torch.stack([(fisher[name] * (value - origin[name]) ** 2).sum() for name, value in parameters.items()]).sum()
