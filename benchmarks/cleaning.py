"""Measure cleaning: what it takes from clean and from noisy data, and its time and memory beside OpusFilter's.

python benchmarks/cleaning.py quality   DATA
python benchmarks/cleaning.py languages DATA
python benchmarks/cleaning.py speed     DATA --pairs 10000000
python benchmarks/cleaning.py speed     DATA --pairs 1000000 --opusfilter VENV/bin/opusfilter

DATA holds multi30k, wmt-news, tatoeba and flores200 as line-aligned files. OpusFilter needs a virtual environment of
its own: pip install opusfilter pycld2 'py3langid<0.4'.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from polygraft.core.languages import Direction, Language
from polygraft.data import identify
from polygraft.data.bitext import Bitext
from polygraft.data.cleaning import prepare
from polygraft.data.reading import read, read_lines, read_monolingual

Pair = tuple[str, str]

NOISE_SHARE = 0.2
IDENTIFIERS = {"Cld2Filter": {"options": {"bestEffort": True, "isPlainText": True}}, "LangidFilter": {}}
# The corpus, its direction, its test set, and text of the same kind in other languages.
BEDS = [
    ("multi30k/new", "de-fr", "multi30k/test", ["multi30k/dev.en", "multi30k/dev.cs"]),
    ("wmt-news/train", "de-fr", "wmt-news/test", ["wmt-news/test.en", "wmt-news/test.es", "wmt-news/test.cs"]),
    ("tatoeba/de-zh.train", "de-zh", "tatoeba/de-zh.test", ["tatoeba/de-fr.test.fr"]),
]


def pairs_in(stem: Path, direction: Direction) -> list[Pair]:
    bitext = read([f"{stem}.{language}" for language in direction], direction)
    return list(zip(bitext.sources, bitext.targets, strict=True))


def noises(clean: list[Pair], test: list[Pair], foreign: list[str], rng: random.Random) -> dict[str, Callable]:
    """Ways to spoil a pair. Each that touches one side picks it at random."""

    def one_side(change: Callable[[str, int], str]) -> Callable[[Pair], Pair]:
        return lambda p: (change(p[0], 0), p[1]) if rng.random() < 0.5 else (p[0], change(p[1], 1))

    def lengthened(text: str, side: int) -> str:
        return " ".join([text, *(pair[side] for pair in rng.sample(clean, 3))])

    def foreign_and_as_long(text: str, side: int) -> str:
        return min(rng.sample(foreign, 20), key=lambda other: abs(len(other) - len(text)))

    return {
        "empty": one_side(lambda text, side: ""),
        "duplicate": lambda pair: pair,
        "too long": lambda pair: tuple(map(" ".join, zip(*rng.sample(clean, 50), strict=True))),
        "cut to a quarter": one_side(lambda text, side: text[: max(1, len(text) // 4)]),
        "three sentences added": one_side(lengthened),
        "copy": lambda pair: (rng.choice(pair),) * 2,
        "wrong language": one_side(foreign_and_as_long),
        "swapped": lambda pair: pair[::-1],
        "test overlap": lambda pair: rng.choice(test),
    }


def dropped_rows(pairs: list[Pair], direction: Direction, held_out: list[Bitext]) -> dict[int, str]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "dropped.jsonl")
        records = [dict(zip(map(str, direction), pair, strict=True)) for pair in pairs]
        prepare(records, direction, held_out=held_out, dropped_to=path)
        dropped = map(json.loads, read_lines(path))
        return {int(each["place"].split()[-1]) - 1: each["reason"] for each in dropped}


def quality(options: argparse.Namespace) -> None:
    for name, pair, test_name, others in BEDS:
        direction, rng = Direction.parse(pair), random.Random(options.seed)
        clean, test = (pairs_in(options.data / each, direction) for each in (name, test_name))
        lost = Counter(dropped_rows(clean, direction, []).values())
        del lost["duplicate"]
        print(f"{name}: {len(clean):,} pairs, {lost.total() / len(clean):.2%} lost beyond duplicates {dict(lost)}")

        spoil = noises(clean, test, [line for other in others for line in read_lines(options.data / other)], rng)
        kinds = rng.choices(list(spoil), k=round(NOISE_SHARE * len(clean)))
        noise = [spoil[kind](pair) for kind, pair in zip(kinds, rng.sample(clean, len(kinds)), strict=True)]
        dropped = dropped_rows(clean + noise, direction, [Bitext.of(direction, *zip(*test, strict=True))])
        caught = Counter(kind for row, kind in enumerate(kinds, len(clean)) if row in dropped)
        lost = Counter(reason for row, reason in dropped.items() if row < len(clean) and reason != "duplicate")
        print(f"  with noise: {caught.total() / len(kinds):.1%} of it goes, and of the clean pairs {dict(lost)}")
        print("  " + ", ".join(f"{kind} {caught[kind] / kinds.count(kind):.0%}" for kind in spoil))


def languages(options: argparse.Namespace) -> None:
    """How often FLORES sentences are taken for another language, and how often other languages are noticed."""
    texts = read_monolingual(options.data / "flores200")
    known = [language for language in texts if identify.knows(language)]

    def flagged(sentences: list[str], language: Language) -> float:
        return sum(identify.is_other_language(sentences, language)) / len(sentences)

    wrongly = {language: flagged(texts[language], language) for language in known}
    rightly = [flagged([s for o in texts if o != each for s in texts[o][:10]], each) for each in known]
    worst = max(known, key=wrongly.__getitem__)
    print(f"{len(known)} of {len(texts)} languages known")
    print(f"own sentences flagged: {sum(wrongly.values()) / len(known):.3%}, at worst {wrongly[worst]:.2%} ({worst})")
    print(f"other languages flagged: {sum(rightly) / len(known):.1%}, at worst {min(rightly):.1%}")


def endless_corpus(data: Path, rng: random.Random) -> Iterator[Pair]:
    """News and captions, made distinct by a number, with 5% of duplicates and 1% each of copies and swapped sides."""
    direction = Direction.parse("de-fr")
    base = pairs_in(data / "wmt-news/train", direction) + pairs_in(data / "multi30k/new", direction)
    while True:
        number, luck = rng.getrandbits(24), rng.random()
        source, target = (f"{text} ({number})" for text in rng.choice(base))
        if luck < 0.02:
            yield (source, source) if luck < 0.01 else (target, source)
        else:
            yield from [(source, target)] * (2 if luck < 0.07 else 1)


def opusfilter_steps(folder: Path, identifier: dict) -> dict:
    """The same rules in OpusFilter, cheapest first. It has none for swapped sides, which its identifier drops."""
    filters = [
        {"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 1000}},
        {"LengthRatioFilter": {"unit": "char", "threshold": 2.5}},
        {"SimilarityFilter": {"threshold": 1.0, "lowercase": True}},
        identifier,
    ]
    raw, unique, kept = ([f"{stem}.de", f"{stem}.fr"] for stem in ("corpus", "unique", "kept"))
    steps = [
        {"type": "remove_duplicates", "parameters": {"inputs": raw, "outputs": unique}},
        {"type": "filter", "parameters": {"inputs": unique, "outputs": kept, "filters": filters}},
    ]
    return {"common": {"output_directory": str(folder)}, "steps": steps}


def measure(label: str, command: list, output: Path, pairs: int) -> None:
    environment = os.environ | {"POLYGRAFT_CACHE": str(output.parent / "cache"), "OMP_NUM_THREADS": "1"}
    started = time.monotonic()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed: {' '.join(map(str, command))}")
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    with output.open("rb") as lines:
        kept = sum(1 for _ in lines)
    output.unlink()
    figures = f"{cpu:.1f} CPU s ({1e6 * cpu / pairs:.1f} us a pair), {wall:.1f} s, {usage.ru_maxrss >> 10} MiB at peak"
    print(f"{label}: {figures}, {kept:,} of {pairs:,} kept", flush=True)


def speed(options: argparse.Namespace) -> None:
    with TemporaryDirectory() as name:
        folder, files = Path(name), [Path(name, "corpus.de"), Path(name, "corpus.fr")]
        with files[0].open("w", encoding="utf-8") as sources, files[1].open("w", encoding="utf-8") as targets:
            for source, target in islice(endless_corpus(options.data, random.Random(options.seed)), options.pairs):
                sources.write(source + "\n")
                targets.write(target + "\n")
        out = folder / "pairs.jsonl"
        command = [sys.executable, "-m", "polygraft", "corpus", *files, "--pair", "de-fr", "--out", out]
        measure("Polygraft", command, out, options.pairs)
        if options.opusfilter:
            identifier = {options.identifier: {"languages": ["de", "fr"], **IDENTIFIERS[options.identifier]}}
            (folder / "steps.yaml").write_text(json.dumps(opusfilter_steps(folder, identifier)), encoding="utf-8")
            command = [options.opusfilter, folder / "steps.yaml"]
            measure(f"OpusFilter with {options.identifier}", command, folder / "kept.de", options.pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    benchmarks = {each.__name__: each for each in (quality, languages, speed)}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--opusfilter", type=Path, help="the opusfilter program, to run it on the same files")
    parser.add_argument("--identifier", choices=IDENTIFIERS, default="Cld2Filter", help="OpusFilter's identifier")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as cache:
        os.environ["POLYGRAFT_CACHE"] = cache
        benchmarks[options.benchmark](options)


if __name__ == "__main__":
    main()
