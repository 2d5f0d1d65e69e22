"""Adapt on a test bed, and have its judge score the result with stock transformers.

    python benchmarks/quality.py BEDS captions-tiny --seeds 0 1 2
    python benchmarks/quality.py BEDS captions-tiny --method lcca --budget 1.2
    python benchmarks/quality.py BEDS captions-tiny --tuning --set transfer=0

BEDS is a folder with `score.py`, `data/` and `models/captions-nllb-tiny`. `--tuning` scores on development data in
place of the test sets. Runs and the base's scores are kept in `--out`, so a repeated command only prints.
"""

import argparse
import json
import logging
import runpy
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import transformers

import polygraft
from polygraft.models.decoding import decoder_for
from polygraft.models.engines import Search

TINY, FLAN = "models/captions-nllb-tiny", "google/flan-t5-small"
CENTRIC = "en-cs en-de en-fr cs-en de-en fr-en"
TUNING = {"multi30k/test": "multi30k/dev", "flores200": "wmt-news/train"}


@dataclass(frozen=True)
class Experiment:
    model: str
    data: str
    pairs: str  # one adaptation after another
    scored: dict[str, str]  # directions, by test set
    lines: int | None = None
    settings: dict = field(default_factory=dict)
    evaluated: str | None = None  # a test set for `polygraft evaluate`


EXPERIMENTS = {
    "captions-tiny": Experiment(TINY, "multi30k/new", "de-fr", {"multi30k/test": f"de-fr cs-fr {CENTRIC}"}),
    "captions-flan": Experiment(
        FLAN,
        "multi30k/new",
        "de-fr",
        {"multi30k/test": "de-fr en-fr de-en fr-en en-de", "flores200": "es-en ro-en de-en en-fr"},
    ),
    "few": Experiment(TINY, "multi30k/new", "de-fr", {"multi30k/test": f"de-fr {CENTRIC}"}, lines=500),
    "tatoeba": Experiment(
        TINY, "tatoeba/de-fr.train", "de-fr", {"tatoeba/de-fr.test": "de-fr", "multi30k/test": CENTRIC}
    ),
    "sequence": Experiment(
        TINY, "multi30k/new", "de-fr cs-de fr-cs", {"multi30k/test": f"de-fr cs-de fr-cs {CENTRIC}"}
    ),
    "spanish": Experiment(
        TINY,
        "wmt-news/train",
        "en-es",
        {"multi30k/test": CENTRIC},
        settings={"add_language": "es"},
        evaluated="wmt-news/test",
    ),
    "chinese": Experiment(
        FLAN,
        "tatoeba/de-zh.train",
        "de-zh",
        {"multi30k/test": "de-en fr-en en-de en-fr"},
        settings={"grow_vocabulary": True},
        evaluated="tatoeba/de-zh.test",
    ),
}


def judge_for(options, model):
    """The test beds' judge. With `--quick`, CTranslate2 runs its greedy search, four times as fast."""
    judge = runpy.run_path(str(options.beds / "score.py"))["Judge"](str(model))
    if options.quick:
        decoder = decoder_for(model)

        def generate(input_ids, attention_mask, max_new_tokens, forced_bos_token_id=None, **_):
            sources = [ids[mask.bool()].tolist() for ids, mask in zip(input_ids, attention_mask, strict=True)]
            prefixes = [[] if forced_bos_token_id is None else [forced_bos_token_id]] * len(sources)
            with decoder._engine.searching(Search()):
                return decoder._engine.run(sources, prefixes, Search(), max_new_tokens)

        judge.model.generate = generate
    return judge


def judged(options, model, experiment, path):
    """BLEU by test set and direction. What `path` has already is not scored again."""
    scores, judge = json.loads(path.read_text()) if path.exists() else {}, judge_for(options, model)
    wanted = [(data, direction) for data, directions in experiment.scored.items() for direction in directions.split()]
    wanted = [(TUNING.get(data, data) if options.tuning else data, direction) for data, direction in wanted]
    for data, direction in wanted:
        if f"{data} {direction}" not in scores and data != options.skip:
            scores[f"{data} {direction}"] = judge.bleu(options.beds / "data" / data, direction, options.every)
            path.write_text(json.dumps(scores))
    return {key: scores[key] for key in map(" ".join, wanted) if key in scores}


def bitext(options, experiment, pair):
    files = [options.beds / "data" / f"{experiment.data}.{language}" for language in pair.split("-")]
    if experiment.lines is None:
        return files
    for file in files:
        lines = file.read_bytes().splitlines(keepends=True)
        (options.out / f"first{file.suffix}").write_bytes(b"".join(lines[: experiment.lines]))
    return [options.out / f"first{file.suffix}" for file in files]


def run(options, experiment, seed, label=None):
    options.out.mkdir(exist_ok=True)
    base = options.beds / experiment.model if experiment.model == TINY else experiment.model
    scoring = f"scores-{options.every}{'-quick' * options.quick}.json"
    method_options, model = dict(option.split("=") for option in options.set), base
    settings = {"method": options.method, "budget": options.budget, "fast": not options.no_fast, **experiment.settings}
    for pair in experiment.pairs.split():
        name = "-".join(
            [
                label or options.experiment,
                options.method,
                *options.set,
                *["plain"] * options.no_fast,
                *[f"budget={options.budget}"] * (options.budget is not None),
                pair,
                str(seed),
            ]
        )
        started, data = time.monotonic(), bitext(options, experiment, pair)
        done = polygraft.adapt(
            model, data, pair=pair, out=options.out / name, seed=seed, options=method_options, **settings
        )
        model, verdict = done.folder, done.report.verdict
        print(f"{name}: {time.monotonic() - started:.0f} s now; {done.report.seconds} on {done.report.hardware}")
        print(f"  report: {verdict} {done.report.notes}", flush=True)
        if experiment.evaluated:  # what the judge does not measure
            files = [options.beds / "data" / f"{experiment.evaluated}.{language}" for language in pair.split("-")]
            print(f"  evaluate: {polygraft.evaluate(done.folder, files, pair=pair, sample=1000).model_dump_json()}")
        if not options.no_score:
            before = judged(options, base, experiment, options.out / f"{Path(base).name}-{scoring}")
            after = judged(options, done.model, experiment, options.out / f"{name}-{scoring}")
            print("  " + ", ".join(f"{key} {bleu} ({bleu - before[key]:+.1f})" for key, bleu in after.items()))
            if lost := [max(0, before[key] - bleu) for key, bleu in after.items() if "en" in key.split()[1].split("-")]:
                print(
                    f"  English-centric directions lose {fmean(lost):.2f} on average, {max(lost):.1f} at worst",
                    flush=True,
                )


def arguments(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("beds", type=Path)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--method", default="graft")
    parser.add_argument("--budget", type=float)
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--no-fast", action="store_true")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="score every Nth line")
    parser.add_argument("--quick", action="store_true", help="decode the judge's batches with CTranslate2")
    parser.add_argument("--skip", metavar="TEST_SET")
    parser.add_argument("--no-score", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("polygraft").setLevel(logging.DEBUG)
    transformers.logging.set_verbosity_error()
    transformers.utils.logging.disable_progress_bar()
    return parser


if __name__ == "__main__":
    chosen = arguments(__doc__).parse_args()
    for each in chosen.seeds:
        run(chosen, EXPERIMENTS[chosen.experiment], each)
