"""`polygraft mine`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polygraft.api.mine import MinedDirection


def configure(parser: argparse.ArgumentParser) -> None:
    files = "text with a sentence on each line, named for its language (news.de news.fr), or a folder of it"
    parser.add_argument("files", nargs="+", metavar="FILE", help=files)
    parser.add_argument("--out", type=Path, required=True, help="write the pairs to this new .jsonl file")
    parser.add_argument("--encoder", help="a sentence-transformers model or a translation model (default: LaBSE)")
    parser.add_argument(
        "--threshold", type=float, help="the lowest margin to keep, such as 0.15 (default: chosen from the data)"
    )
    parser.add_argument(
        "--pair", action="append", help="mine only this direction; may repeat (default: by groups and bridge languages)"
    )
    parser.add_argument("--json", action="store_true", help="print the account as JSON")


def run(options: argparse.Namespace) -> int:
    from polygraft.api.mine import mine

    account = mine(
        options.files, out=options.out, encoder=options.encoder, threshold=options.threshold, pair=options.pair
    )
    if options.json:
        print(account.model_dump_json(indent=2))
        return 0
    print(*map(_line, account.directions), sep="\n")
    print(f"Wrote {sum(mined.pairs for mined in account.directions):,} pairs to {options.out}.")
    return 0


def _line(mined: "MinedDirection") -> str:
    found = f"{mined.direction}: {mined.pairs:,} pairs from {mined.sentences[0]:,} and {mined.sentences[1]:,} sentences"
    if mined.threshold is None:
        return f"{found}. None stands out from chance: the texts are unrelated, or the encoder is weak in a language."
    return f"{found}, at a margin of {mined.threshold:.3f} or more. About {mined.expected_false:,.0f} may be false."
