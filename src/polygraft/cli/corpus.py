"""`polygraft corpus`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polygraft.core.results import CorpusAccount

EXAMPLE_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    formats = "TMX, XLIFF, PO, CSV, TSV, xlsx, JSONL, Parquet or line-aligned files, or a folder or archive of them"
    parser.add_argument("data", nargs="+", metavar="FILE", help=formats)
    parser.add_argument("--pair", required=True, help="the direction, such as de-fr or en-US:pt-BR")
    parser.add_argument("--no-clean", dest="clean", action="store_false", help="keep every pair")
    parser.add_argument("--out", type=Path, help="write the pairs to this new .jsonl file, and those dropped beside it")
    parser.add_argument(
        "--test", "--dev", nargs="+", action="extend", metavar="FILE", help="drop the pairs that overlap with these"
    )
    parser.add_argument("--json", action="store_true", help="print the account as JSON")


def run(options: argparse.Namespace) -> int:
    from polygraft.api.corpus import corpus, dropped_path

    account = corpus(options.data, pair=options.pair, clean=options.clean, out=options.out, held_out=options.test)
    if options.json:
        print(account.model_dump_json(indent=2))
        return 0
    print(*_lines(account), sep="\n")
    if options.out:
        print(f"\nWrote the pairs to {options.out}, and those that were dropped to {dropped_path(options.out)}.")
    return 0


def _lines(account: "CorpusAccount") -> Iterator[str]:
    yield f"{account.direction}: {account.read:,} read, {account.kept:,} kept ({account.kept / account.read:.1%})"
    for dropped in account.dropped:
        yield f"\n{dropped.rule}: {dropped.count:,} ({dropped.count / account.read:.1%})"
        for place, *sides in dropped.examples:
            yield f"  {place}"
            yield from (f"    {_shortened(side) or '(empty)'}" for side in sides)
    yield from (f"\nWarning: {warning}" for warning in account.warnings)


def _shortened(text: str) -> str:
    shown = "".join(character if character >= " " else "\ufffd" for character in text[:EXAMPLE_WIDTH])
    return shown + "…" * (len(text) > EXAMPLE_WIDTH)
