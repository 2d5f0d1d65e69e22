"""`polygraft evaluate`."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from polygraft.cli.translate import add_decoding_options

if TYPE_CHECKING:
    from polygraft.evaluation.results import DirectionResult, Evaluation


def configure(parser: argparse.ArgumentParser) -> None:
    add_decoding_options(parser)
    parser.add_argument("--data", required=True, nargs="+", action="extend", metavar="FILE", help="the references")
    parser.add_argument("--pair", action="append", help="a taught direction; may repeat (default: those of the run)")
    parser.add_argument("--only", action="store_true", help="leave out the other directions of an n-way set")
    parser.add_argument("--baseline", metavar="MODEL", help="compare with this model, with 95%% intervals")
    parser.add_argument("--glossary", nargs="+", metavar="FILE", help="measure how often these terms come out right")
    parser.add_argument("--sample", type=int, metavar="N", help="score a fixed sample of N sentences a direction")
    parser.add_argument(
        "--delivered", action="store_true", help="score what `translate` delivers, not the bare checkpoint"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")


def run(options: argparse.Namespace) -> int:
    from polygraft import team
    from polygraft.api.evaluate import evaluate

    names = ("pair", "baseline", "pivot", "beam", "glossary", "only", "sample", "delivered")
    evaluation = evaluate(options.model, options.data, **{name: getattr(options, name) for name in names})
    if team.leads():
        print(evaluation.model_dump_json(indent=2) if options.json else "\n".join(_lines(evaluation)))
    return 0


def _lines(evaluation: "Evaluation") -> Iterator[str]:
    from polygraft.report.text import table
    from polygraft.report.wording import GROUPS, signed

    rows = [_cells(result) for result in evaluation.directions]
    for group, mean in evaluation.groups.items() if len(rows) > 1 else ():
        scores = {"BLEU": f"{mean.bleu:.1f}", "chrF++": f"{mean.chrf:.1f}"}
        change = "" if mean.change is None else signed(mean.change)
        rows.append({"direction": f"mean of {mean.directions}", "group": GROUPS[group], "change": change, **scores})
    columns = [name for name in rows[0] if any(row.get(name) for row in rows)]
    cells = [[row.get(name, "") for name in columns] for row in rows]
    each, means = cells[: len(evaluation.directions)], cells[len(evaluation.directions) :]
    yield table([columns, *each, *(["", *means] if means else [])], left=1 + ("group" in columns))
    yield ""
    for label, field in (("BLEU", "bleu_signature"), ("chrF++", "chrf_signature")):
        signatures = dict.fromkeys(getattr(result.score, field) for result in evaluation.directions)
        yield from (f"{label}: {signature}" for signature in signatures)


def _cells(result: "DirectionResult") -> dict[str, str]:
    """The row of one direction. A column that is empty in every row is not shown."""
    from polygraft.report.wording import GROUPS, interval, percent, signed

    score = result.score
    return {
        "direction": result.direction,
        "group": GROUPS[result.group] if result.group else "",
        "sentences": f"{result.sentences:,}",
        "baseline": f"{result.baseline.bleu:.1f}" if result.baseline else "",
        "BLEU": f"{score.bleu:.1f}",
        "change": "" if result.change is None else signed(result.change),
        "95% interval": interval(result.interval),
        "chrF++": f"{score.chrf:.1f}",
        "off target": percent(score.off_target),
        "<unk>": f"{score.unknown_tokens:,}" if score.unknown_tokens else "",
        "broken placeholders": f"{score.broken_placeholders:,} of {score.placeholders:,}" if score.placeholders else "",
        "terms right": "" if score.term_accuracy is None else percent(score.term_accuracy),
    }
