"""May I ship this model? The answer, and the findings that it rests on."""

import re
from statistics import fmean
from typing import Literal, NamedTuple

from polygraft.core.results import Outcome, Report
from polygraft.report.wording import interval, listed, ordered, signed

Tone = Literal["good", "caution", "bad"]
FEW_SENTENCES = 100


class Finding(NamedTuple):
    question: str
    tone: Tone
    answer: str
    detail: str


class Assessment(NamedTuple):
    tone: Tone
    headline: str
    findings: list[Finding]  # gain, forgetting, evidence
    licence: str | None  # a warning, if the base's licence needs one


def assess(report: Report) -> Assessment:
    taught = _best_evidenced([outcome for outcome in report.outcomes if outcome.group == "supervised"])
    kept = [outcome for outcome in report.outcomes if outcome.group == "kept"]
    findings = [_gain(taught), _forgetting(report, kept), _evidence(report, taught, kept)]
    tone, headline = _headline(*(finding.tone for finding in findings))
    if is_non_commercial(report.base_licence) and tone != "bad":
        tone, headline = "caution", f"{headline} Not for commercial use."
    return Assessment(tone, headline, findings, _licence(report.base_licence))


def is_non_commercial(licence: str | None) -> bool:
    return bool(re.search(r"\bnc\b|non.?commercial", licence or "", re.IGNORECASE))


def _headline(gain: Tone, forgetting: Tone, evidence: Tone) -> tuple[Tone, str]:
    if forgetting == "bad":
        return "bad", "No. It forgets more than the budget allows."
    if gain == "bad":
        return "bad", "No. It did not gain in all that it was taught."
    if gain == "caution":
        return "caution", "Not yet. The gain is not established."
    if forgetting == "caution":
        return "caution", "It gained, but forgetting was not measured."
    if evidence == "caution":
        return "caution", "Probably. It gained within the budget, on limited evidence."
    return "good", "Yes. It gained, and forgetting is inside the budget."


def _best_evidenced(outcomes: list[Outcome]) -> list[Outcome]:
    """One outcome for each direction: that on the test set, where there is one."""
    best: dict[str, Outcome] = {}
    for outcome in sorted(ordered(outcomes), key=lambda one: one.text != "test"):
        best.setdefault(outcome.direction, outcome)
    return list(best.values())


def _gain(taught: list[Outcome]) -> Finding:
    question = "Did it gain?"
    if not taught:
        return Finding(question, "caution", "Not measured", "No taught direction was scored.")
    answer = f"{signed(fmean(outcome.change for outcome in taught))} BLEU"
    least = min(taught, key=lambda outcome: outcome.change)
    detail = f"Mean of {len(taught)} directions. The least is " * (len(taught) > 1) + _change(least)
    if least.change <= 0:
        return Finding(question, "bad", answer, detail)
    if unsure := [outcome.direction for outcome in taught if not outcome.interval or outcome.interval[0] <= 0]:
        return Finding(question, "caution", answer, f"{detail} The gain in {listed(unsure)} could be chance.")
    return Finding(question, "good", answer, detail)


def _change(outcome: Outcome) -> str:
    before, after = outcome.before, outcome.after
    scores = f"from {before.bleu:.1f} to {after.bleu:.1f}" if before and after else signed(outcome.change)
    return (
        f"{outcome.direction}, {scores}"
        + f" (95% interval {interval(outcome.interval)})" * bool(outcome.interval)
        + "."
    )


def _forgetting(report: Report, kept: list[Outcome]) -> Finding:
    question, verdict = "Is forgetting inside the budget?", report.verdict
    if verdict.within_budget and not kept:
        return Finding(question, "caution", "Not measured", "No old direction was scored. Name some with --keep.")
    lose = "lose an estimated" if verdict.estimated else "lose"
    mean = f"{lose} {verdict.mean_loss:.2f} BLEU" if verdict.mean_loss > 0 else "lose nothing"
    detail = f"Old directions {mean} on average, of {verdict.budget:g} allowed."
    if verdict.worst_direction and verdict.worst_loss > 0:
        detail += f" The worst, {verdict.worst_direction}, loses {verdict.worst_loss:.2f}"
        detail += f"; the limit for one is {2 * verdict.budget:g}."
    if not verdict.enforced:
        detail += " This method does not steer by the budget."
    if not verdict.within_budget:
        return Finding(question, "bad", "No", detail)
    return Finding(question, "good", "Yes, by estimate" if verdict.estimated else "Yes", detail)


def _evidence(report: Report, taught: list[Outcome], kept: list[Outcome]) -> Finding:
    question, decisive = "How strong is the evidence?", [*taught, *_best_evidenced(kept)]
    by_people = [outcome for outcome in decisive if outcome.evidence == "human"]
    limits = {
        "The gain or the forgetting was not measured.": not (taught and kept),
        "Some forgetting is estimated from agreement with the base.": report.verdict.estimated,
        "The base wrote some of the sources.": any(outcome.evidence == "back-translated" for outcome in decisive),
        "Some scores come from text that guided training.": any(outcome.text != "test" for outcome in by_people),
        f"Some sets have under {FEW_SENTENCES} sentences.": any(one.sentences < FEW_SENTENCES for one in by_people),
    }
    if found := [limit for limit, applies in limits.items() if applies]:
        return Finding(question, "caution", "Limited", " ".join([*found, "A wider test set would strengthen it."]))
    detail = f"Human references in {len(decisive)} directions, held out from training. Other domains were not tested."
    return Finding(question, "good", "Strong", detail)


def _licence(licence: str | None) -> str | None:
    if is_non_commercial(licence):
        return f"The base model's licence, {licence}, forbids commercial use, and it covers this model too."
    return None if licence else "The base model states no licence. Find out its terms before you distribute this one."
