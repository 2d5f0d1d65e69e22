import argparse

from polygraft.cli.adapt import conclude


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", default="polygraft-demo", metavar="RUN", help="the folder to write (%(default)s)")


def run(options: argparse.Namespace) -> int:
    from polygraft.api.demo import demo

    return conclude(demo(out=options.out))
