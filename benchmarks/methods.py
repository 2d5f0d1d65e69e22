"""Every method and variant on one test bed, several runs at a time.

    python benchmarks/methods.py BEDS captions-tiny --seeds 0 1 2
    python benchmarks/methods.py BEDS captions-tiny --tuning
    python benchmarks/methods.py BEDS captions-flan --only finetune lora ewc

`--tuning` runs each baseline's four trials, and scores them on the development set. `rate` there is the method's
`relative_rate`. Runs are kept in `--out`, so a repeated command only prints.
"""

import argparse
import json
from collections import defaultdict
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from pool import in_parallel
from quality import CENTRIC, EXPERIMENTS, TINY

import polygraft
from polygraft.core.files import write_text
from polygraft.core.runs import Run
from polygraft.methods.registry import METHODS

LEARNING_STAGE = ["", ":contrastive=0", ":learner=serial", ":learner=serial:contrastive=0"]
VARIANTS = [
    *["graft", "lcca", *(f"lcca:learner={each}" for each in ("adapter", "lora", "prefix", "none"))],
    *(f"lcca:consolidate=false{each}" for each in LEARNING_STAGE),
    *["scratch", "finetune", "mixed-ft", "sixt", "sixt:second_stage=false", "ewc", "lfr-cm", "lfr-om"],
    *["lora", "adapter", "prefix"],
]
TRIALS = {
    "scratch:epochs=6": ["0.25", "0.5", "1.3", "0.5:batch_tokens=384"],
    "finetune": ["0.04", "0.05", "0.1", "0.1:dropout=true"],
    "mixed-ft": ["0.02", "0.04", "0.1", "0.3:epochs=3"],
    "sixt": ["0.04", "0.07", "0.1", "0.3:epochs=3"],
    "ewc": ["0.1:penalty=20", "0.15:penalty=10", "0.2:penalty=40", "0.3:penalty=1:epochs=3"],
    "lfr-cm": ["0.15:region=0.6", "0.3:region=1", "0.5:region=0.4", "0.3:region=0.4:epochs=3"],
    "lfr-om": ["0.5:reward=10", "0.5:reward=100", "1:reward=10", "0.3:reward=1:epochs=3"],
    "lora": ["0.1", "0.17", "0.3", "0.3:dropout=true"],
    "adapter": ["0.15", "0.3", "0.7", "0.7:epochs=3"],
    "prefix": ["1.5", "3", "8", "3:epochs=3"],
}
LCCA_BUDGET = 1.2  # at the default budget its two FFNs learn little


def adapted(options, variant, seed):
    run = Run(options.out / f"{options.bed}-{variant.replace(':', '+')}-{seed}")
    if run.is_finished:
        return run
    method, *settings = variant.split(":")
    own, bed = dict(setting.split("=") for setting in settings), EXPERIMENTS[options.bed]
    rate, fast = own.pop("rate", None), own.pop("fast", True)
    with patch.object(METHODS[method], "relative_rate", float(rate)) if rate else nullcontext():
        return polygraft.adapt(
            options.base,
            [options.beds / f"data/{bed.data}.{language}" for language in ("de", "fr")],
            pair="de-fr",
            out=run.folder,
            share=options.out / "shared",
            budget=LCCA_BUDGET if method == "lcca" and bed.model == TINY else None,
            **{"method": method, "options": own, "seed": seed, "fast": fast},
        )


def scores(options, model, name):
    stem, pairs = "dev" if options.tuning else "test", EXPERIMENTS[options.bed].scored["multi30k/test"].split()
    if not (kept := options.out / f"{name}.{stem}.json").exists():
        files = [options.beds / f"data/multi30k/{stem}.{language}" for language in ("cs", "de", "en", "fr")]
        results = polygraft.evaluate(model, files, pair=pairs, only=True).directions
        write_text(kept, json.dumps({each.direction: each.score.bleu for each in results}))
    return json.loads(kept.read_text())


def run(options, variant, seed):
    done = adapted(options, variant, seed)
    before, after = scores(options, options.base, options.bed), scores(options, done.folder, done.folder.name)
    lost = [max(0, before[name] - after[name]) for name in after if name in CENTRIC.split()]
    costs = {"trained": done.report.parameters_trained, "seconds": done.report.seconds["rehearsal and training"]}
    return {
        name: round(value, 2) for name, value in (after | {"lost": fmean(lost), "worst": max(lost)} | costs).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("beds", type=Path)
    parser.add_argument("bed", choices=["captions-tiny", "captions-flan"])
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="METHOD:NAME=VALUE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    options = parser.parse_args()
    model = EXPERIMENTS[options.bed].model
    options.base = options.beds / model if model == TINY else model
    trials = [f"{method}:rate={trial}" for method, own in TRIALS.items() for trial in own]
    variants, found = options.only or (trials if options.tuning else VARIANTS), defaultdict(list)
    for (_, variant, _), result in in_parallel(run, product([options], variants, options.seeds), options.jobs):
        found[variant].append(result)
    for variant in filter(found.get, variants):
        means = (f"{name} {fmean(each[name] for each in found[variant]):.2f}" for name in found[variant][0])
        print(f"{variant} ({len(found[variant])} seeds): {', '.join(means)}")


if __name__ == "__main__":
    main()
