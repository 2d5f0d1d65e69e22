"""The last word on the budget: trim the result until it passes the audit."""

from collections.abc import Callable

from polygraft.core.progress import log
from polygraft.core.results import Outcome
from polygraft.retention.verdict import budget_used, judge

# At 1, old inputs count as much as the lesson's. Any more, and the run would have little to show.
CAUTIONS = (0.0, 0.03, 0.07, 0.12, 0.2, 0.3, 0.45, 0.7, 1.0)
Check = Callable[[], list[Outcome]]


def settle(
    trim: Callable[[float], None], estimate: Check, measure: Check, budget: float
) -> tuple[list[Outcome], float]:
    """The outcomes at the least caution found that meets the budget, or else at the most, and that caution.

    `measure` decodes, so it waits until the cheaper `estimate` is content.
    """
    rung, last = 0, len(CAUTIONS) - 1
    while True:
        outcomes = estimate()
        if rung == last or _used(outcomes, budget) <= 1:
            outcomes = [*measure(), *outcomes]
        used = _used(outcomes, budget)
        if rung == last or used <= 1:
            return outcomes, CAUTIONS[rung]
        rung = min(rung + (1 if used < 1.5 else 2 if used < 10 else last), last)
        log.info("Forgetting is at %.0f%% of the budget: trimming with caution %g", 100 * used, CAUTIONS[rung])
        trim(CAUTIONS[rung])


def _used(outcomes: list[Outcome], budget: float) -> float:
    return budget_used(judge(outcomes, budget, enforced=True))
