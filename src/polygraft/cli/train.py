"""`polygraft train`."""

import argparse
from collections.abc import Callable

from polygraft.cli.adapt import add_machine_options, settings_in


def configure(parser: argparse.ArgumentParser) -> None:
    add: Callable[..., object] = parser.add_argument
    add("--recipe", required=True, metavar="FILE", help="the settings, in YAML; options here override them")
    add("--out", required=True, metavar="FOLDER", help="the folder to write; the same command resumes it")
    add("--data", nargs="+", action="extend", metavar="FILE", help="the bitexts to learn")
    add("--dev", nargs="+", action="extend", metavar="FILE", help="validation pairs (split off from the data)")
    add("--test", nargs="+", action="extend", metavar="FILE", help="references for the report")
    add("--model", help="go on from this checkpoint or run, not from nothing")
    add("--seed", type=int, help="(0)")
    add_machine_options(add)


def run(options: argparse.Namespace) -> int:
    from polygraft import team
    from polygraft.api.train import train
    from polygraft.report.scores import scores_table

    finished = train(**settings_in(options))
    if team.leads():
        print(f"{scores_table(finished.report.results)}\n")
        print(f"{finished.result.name.capitalize()}: {finished.result}\nReport: {finished.page}")
    return 0
