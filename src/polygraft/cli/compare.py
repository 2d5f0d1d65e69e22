"""`polygraft compare`."""

import argparse
from pathlib import Path

from polygraft.cli.adapt import add_shared_options, settings_in


def configure(parser: argparse.ArgumentParser) -> None:
    add_shared_options(parser)
    add = parser.add_argument_group("what to compare").add_argument
    add("--methods", action="append", metavar="LIST", help="with any options, as graft,ewc,lcca:learner=serial")
    add("--sweep", action="append", metavar="METHOD:NAME=LIST", help="as lcca:penalty=0.1,1,10; may repeat")
    add("--seeds", nargs="+", metavar="N", help="(0)")
    add("--sample", type=int, metavar="N", help="sentences of each direction that only the heat map shows")


def run(options: argparse.Namespace) -> int:
    from polygraft.api.compare import compare
    from polygraft.report.comparison import comparison_summary

    comparison = compare(**settings_in(options))
    print(f"{comparison_summary(comparison)}\n\nPage: {Path(options.out) / 'comparison.html'}")
    return 1 if comparison.failures else 0
