"""`polygraft evaluate`."""

import argparse

from polygraft.cli.translate import add_decoding_options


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
    parser.add_argument("--trained", action="append", metavar="PAIRS", help="its training data, as en-de=4500000,de-en")
    parser.add_argument("--beside-pivot", metavar="LANGUAGE", help="also score the way through this language")
    parser.add_argument("--pivot-models", nargs=2, metavar="MODEL", help="two models for the legs of that way")
    parser.add_argument("--json", action="store_true", help="print everything as JSON")


def run(options: argparse.Namespace) -> int:
    from polygraft import team
    from polygraft.api.evaluate import evaluate
    from polygraft.report.scores import scores_table

    evaluation = evaluate(**{key: value for key, value in vars(options).items() if key not in ("run", "quiet", "json")})
    if team.leads():
        print(evaluation.model_dump_json(indent=2) if options.json else scores_table(evaluation.directions))
    return 0
