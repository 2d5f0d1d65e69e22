"""The table of a model's scores, by direction and by group."""

from collections.abc import Iterator, Sequence

from polygraft.core.evaluation import DirectionResult, means_by
from polygraft.report.text import table
from polygraft.report.wording import GROUPS, interval, percent, signed

LABELS = ("group", "exposure", "resource")
Cells = dict[str, str]


def scores_table(results: Sequence[DirectionResult]) -> str:
    columns, *rows = score_rows(results)
    each, means = rows[: len(results)], rows[len(results) :]
    lines = [table([columns, *each, *(["", *means] if means else [])], left=1 + len({*LABELS} & {*columns})), ""]
    for label, field in (("BLEU", "bleu_signature"), ("chrF++", "chrf_signature")):
        lines += dict.fromkeys(f"{label}: {getattr(result.score, field)}" for result in results)
    return "\n".join(lines)


def score_rows(results: Sequence[DirectionResult]) -> list[list[str]]:
    """The headings, each direction and each group's mean. A column that is empty in every row is left out."""
    rows = [*map(_cells, results), *(_means(results) if len(results) > 1 else ())]
    columns = [name for name in rows[0] if any(row.get(name) for row in rows)]
    return [columns, *([row.get(name, "") for name in columns] for row in rows)]


def _means(results: Sequence[DirectionResult]) -> Iterator[Cells]:
    for field in LABELS:
        for label, mean in means_by(field, results).items():
            scores = {"BLEU": f"{mean.bleu:.1f}", "chrF++": f"{mean.chrf:.1f}"}
            change = "" if mean.change is None else signed(mean.change)
            yield {
                "direction": f"mean of {mean.directions}",
                field: GROUPS.get(label, label),
                "change": change,
                **scores,
            }


def _cells(result: DirectionResult) -> Cells:
    score = result.score
    return {
        "direction": result.direction,
        "group": GROUPS[result.group] if result.group else "",
        "exposure": result.exposure or "",
        "resource": result.resource or "",
        "sentences": f"{result.sentences:,}",
        "baseline": f"{result.baseline.bleu:.1f}" if result.baseline else "",
        "BLEU": f"{score.bleu:.1f}",
        "by pivot": f"{result.pivoted.bleu:.1f}" if result.pivoted else "",
        "change": "" if result.change is None else signed(result.change),
        "95% interval": interval(result.interval),
        "chrF++": f"{score.chrf:.1f}",
        "off target": percent(score.off_target),
        "<unk>": f"{score.unknown_tokens:,}" if score.unknown_tokens else "",
        "broken placeholders": f"{score.broken_placeholders:,} of {score.placeholders:,}" if score.placeholders else "",
        "terms right": "" if score.term_accuracy is None else percent(score.term_accuracy),
    }
