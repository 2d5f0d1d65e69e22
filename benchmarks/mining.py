"""Measure mining on line-aligned files, shuffled and with some of each side left unmatched.

python benchmarks/mining.py shares DATA/wmt-news/train --sentences 1200 [--encoder NAME]
python benchmarks/mining.py half   DATA/wmt-news/test [--encoder NAME] [--out pairs.jsonl]
python benchmarks/mining.py index  DATA/wmt-news/train --sentences 3900 [--encoder NAME]

`shares` is for developing the threshold rule, and `index` compares the approximate search with the exact one. `half`
runs the whole command on all of the files, with half of each side unmatched.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from polygraft import mine
from polygraft.core.languages import Direction
from polygraft.data.reading import read
from polygraft.mining import search
from polygraft.mining.embeddings import Embeddings, embed
from polygraft.mining.encoders import load_encoder
from polygraft.mining.pairs import Found, Text, find_pairs

Pair = tuple[str, str]
Rows = tuple[np.ndarray, np.ndarray]

SHARES = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 1)


def distinct_pairs(stem: Path, direction: Direction) -> list[Pair]:
    """The pairs in order, less those that repeat a sentence."""
    bitext = read([f"{stem}.{language.written}" for language in direction], direction)
    targets, sources = {}, set()
    for source, target in (pair for sides in bitext.chunks() for pair in zip(*sides, strict=True)):
        source, target = " ".join(source.split()), " ".join(target.split())
        if source not in sources and target not in targets:
            sources.add(source)
            targets[target] = source
    return [(source, target) for target, source in targets.items()]


def deal(sentences: int, share: float) -> Rows:
    """Shuffled rows for each side, with `share` of them on both. The rest come from the same articles."""
    random, matched = np.random.default_rng(0), round(sentences * share)
    rows = random.permutation(2 * sentences - matched)
    return random.permutation(rows[:sentences]), random.permutation(np.r_[rows[:matched], rows[sentences:]])


def answer(pairs: list[Pair], rows: Rows) -> set[Pair]:
    return {pairs[row] for row in np.intersect1d(*rows)}


def scores(mined: Iterable[Pair], true: set[Pair]) -> str:
    mined = set(mined)
    if not true:
        return f"{len(mined)} pairs"
    right = len(mined & true)
    precision, recall, f1 = right / max(len(mined), 1), right / len(true), 2 * right / (len(mined) + len(true))
    return f"{len(mined)} pairs, {len(mined) - right} false, precision {precision:.3f} recall {recall:.3f} F1 {f1:.3f}"


def best_f1(found: Found, true: set[Pair]) -> float:
    """What the best threshold, chosen with the answers at hand, would give."""
    rows = zip(found.matches.sources, found.matches.targets, strict=True)
    right = np.cumsum([(found.source.sentences[one], found.target.sentences[other]) in true for one, other in rows])
    return (2 * right / (np.arange(1, len(right) + 1) + len(true))).max()


class Bed:
    """Aligned pairs that are embedded once, and dealt in many ways."""

    def __init__(self, pairs: list[Pair], direction: Direction, encoder_name: str | None) -> None:
        encoder, self.pairs = load_encoder(encoder_name), pairs
        sides = zip(zip(*pairs, strict=True), direction, strict=True)
        self.vectors = [embed(side, language, encoder).stored for side, language in sides]

    def report(self, label: str, rows: Rows, exact: bool = True) -> None:
        found = find_pairs(self._text(0, rows[0]), self._text(1, rows[1]), exact=exact)
        true = answer(self.pairs, rows)
        best = f", at best {best_f1(found, true):.3f}" if true else ""
        print(f"{label:12} {scores(found, true)}{best}; {found.expected_false:.0f} false expected")

    def _text(self, side: int, rows: np.ndarray) -> Text:
        return Text([self.pairs[row][side] for row in rows], Embeddings(self.vectors[side][rows]))


def shares(pairs: list[Pair], options: argparse.Namespace) -> None:
    count = options.sentences
    bed = Bed(pairs[: 2 * count], options.pair, options.encoder)
    bed.report("unrelated", (np.arange(count), np.arange(count, 2 * count)))
    for share in SHARES:
        bed.report(f"{share:.0%} matched", deal(count, share))


def index(pairs: list[Pair], options: argparse.Namespace) -> None:
    bed = Bed(pairs[: options.sentences * 3 // 2], options.pair, options.encoder)
    bed.report("exact", deal(options.sentences, 0.5))
    search.PROBES = max(1, round(search.PROBES * (options.sentences / 1e6) ** 0.5))  # the share of lists for a million
    bed.report("approximate", deal(options.sentences, 0.5), exact=False)


def half(pairs: list[Pair], options: argparse.Namespace) -> None:
    rows = deal(len(pairs) // 3 * 2, 0.5)
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"text.{language.written}") for language in options.pair]
        for side, file in enumerate(files):
            file.write_text("".join(f"{pairs[row][side]}\n" for row in rows[side]), encoding="utf-8")
        out = options.out or Path(folder, "pairs.jsonl")
        print(mine(files, out=out, encoder=options.encoder))
        mined = [tuple(json.loads(line)["translation"].values()) for line in out.read_bytes().splitlines()]
    print(scores(mined, answer(pairs, rows)))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (shares, half, index)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("stem", type=Path, help="the files' path without the language")
    parser.add_argument("--pair", type=Direction.parse, default="de-fr")
    parser.add_argument("--sentences", type=int, default=1200, help="on each side")
    parser.add_argument("--encoder")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    measures[arguments.measure](distinct_pairs(arguments.stem, arguments.pair), arguments)
