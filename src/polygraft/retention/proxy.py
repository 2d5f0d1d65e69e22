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
FULL_ROUND_TRIP = 10.0  # BLEU; text that the base is worse at has less to lose
FULL_TEACHER = 30.0  # BLEU on the bitext; a base that is worse in the domain profits from drifting in it


def token_drift(forward: Pass) -> torch.Tensor:
    """KL from the base, plus the confidence lost. KL alone also counts growing surer, which costs no BLEU."""
    ids, probs = forward.wanted
    log_probs = forward.log_probs(ids)
    return divergence(probs, log_probs) + DOUBT * (probs.amax(-1) - log_probs.amax(-1).exp())


def exposure(round_trip: float, teacher: float | None = None) -> float:
    """How much of the full slope a text is exposed to, from 0 to 1. `teacher` is given for the bitext's own text."""
    return math.sqrt(min(1, round_trip / FULL_ROUND_TRIP) * (min(1, teacher / FULL_TEACHER) if teacher else 1))


def bleu_lost(drift: float, exposed: float, *, rehearsed: bool) -> float:
    slope = SLOPE * (1 if rehearsed else UNREHEARSED)
    return exposed * MOST_LOST * -math.expm1(-slope * max(0.0, drift) / MOST_LOST)
