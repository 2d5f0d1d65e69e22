"""Forgetting against the budget."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from polygraft.core.languages import ENGLISH, Direction
from polygraft.core.results import Outcome, Verdict

BITEXT_LIKE = ("in-domain", "validation", "base-written")
SPREAD = 1.0  # BLEU by which real changes in kept directions usually differ from zero


def judge(outcomes: Sequence[Outcome], budget: float, *, enforced: bool) -> Verdict:
    """A direction's loss is its worst over the kinds of text, and never negative: no gain offsets a loss.

    The mean is the larger of two, over all directions and over the English-centric ones, so that weak directions
    with little to lose cannot thin it out.
    """
    by_direction = defaultdict(list)
    for outcome in outcomes:
        if outcome.group != "supervised":
            by_direction[outcome.direction].append(outcome)
    worst = {name: min(_deciding(found), key=_change) for name, found in by_direction.items()}
    lost = {name: max(0.0, -_change(outcome)) for name, outcome in worst.items()}
    centric = [loss for name, loss in lost.items() if any(map(ENGLISH.matches, Direction.parse(name)))]
    mean, most = max(fmean(lost.values() or [0]), fmean(centric or [0])), max(lost.values(), default=0.0)
    return Verdict(
        budget=budget,
        mean_loss=mean,
        worst_loss=most,
        worst_direction=max(lost, key=lost.__getitem__) if most else None,
        within_budget=mean <= budget and most <= 2 * budget,
        estimated=any(outcome.evidence == "agreement" for outcome in worst.values()),
        enforced=enforced,
    )


def budget_used(verdict: Verdict) -> float:
    """1 at the nearer of the two limits."""
    return max(verdict.mean_loss, verdict.worst_loss / 2) / max(verdict.budget, 1e-6)


def _change(outcome: Outcome) -> float:
    """A validation set may have 50 sentences. The less precise its BLEU, the more is put down to chance."""
    if outcome.text == "test" or not outcome.interval:
        return outcome.change
    error = (outcome.interval[1] - outcome.interval[0]) / (2 * 1.96)
    return outcome.change * SPREAD**2 / (SPREAD**2 + error**2)


def _deciding(outcomes: list[Outcome]) -> list[Outcome]:
    """Human references replace the stand-ins for them, but not the check on other kinds of text."""
    if not any(outcome.evidence == "human" for outcome in outcomes):
        return outcomes
    return [outcome for outcome in outcomes if outcome.evidence == "human" or outcome.text not in BITEXT_LIKE]
