"""BLEU lost, estimated without references from how far a model has drifted from the base's predictions.

docs/forgetting.md compares the estimate with real losses, as `benchmarks/calibration.py` measures them.
"""

import math

import torch

from polygraft.training.engine import Pass
from polygraft.training.losses import divergence

DOUBT = 2.0  # nats that a whole unit of lost confidence counts for
SLOPE = 15.0  # BLEU for each nat a token
UNREHEARSED = 1.6  # drift that nothing opposes is systematic, and costs more
WEAK_DIRECTION = 0.5  # the exposure of one that the base does better by way of English
MOST_LOST = 30.0
MOST_SCATTERED = 0.5  # any more on new tokens, and the model is changing language
FULL_ROUND_TRIP = 10.0  # BLEU; text that the base is worse at has less to lose
FULL_TEACHER = 30.0  # BLEU on the bitext; a base that is worse in the domain profits from drifting in it


def token_drift(forward: Pass) -> torch.Tensor:
    """KL from the base, plus the confidence lost. KL alone also counts growing surer, which costs no BLEU."""
    ids, probs = forward.wanted
    log_probs = _as_decoded(forward, ids) if forward.engine.grown_rows else forward.log_probs(ids)
    return divergence(probs, log_probs) + DOUBT * (probs.amax(-1) - log_probs.amax(-1).exp())


def _as_decoded(forward: Pass, ids: torch.Tensor) -> torch.Tensor:
    """Log-probabilities without the little that each of many new tokens takes. A search only meets the likeliest."""
    rows = torch.tensor(forward.engine.grown_rows, device=ids.device)
    both = forward.log_probs(torch.cat([ids, rows.expand(len(ids), -1)], dim=1))
    log_probs, new = both[:, : ids.shape[1]], both[:, ids.shape[1] :].exp()
    scattered = new.sum(-1) - new.amax(-1) - (log_probs.exp() * torch.isin(ids, rows)).sum(-1)
    return log_probs - torch.log1p(-scattered.clamp(0, MOST_SCATTERED))[:, None]


def exposure(round_trip: float, teacher: float | None = None) -> float:
    """How much of the full slope a text is exposed to, from 0 to 1. `teacher` is given for the bitext's own text."""
    return math.sqrt(min(1, round_trip / FULL_ROUND_TRIP) * (min(1, teacher / FULL_TEACHER) if teacher else 1))


def bleu_lost(drift: float, exposed: float, *, rehearsed: bool) -> float:
    slope = SLOPE * (1 if rehearsed else UNREHEARSED)
    return exposed * MOST_LOST * -math.expm1(-slope * max(0.0, drift) / MOST_LOST)
