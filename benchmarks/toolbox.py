"""The techniques of multilingual NMT on Multi30k's 24,000 captions, each as a change to a recipe in `recipes/`.

    python benchmarks/toolbox.py BEDS --jobs 2
    python benchmarks/toolbox.py BEDS --only small ciat --tuning

`--tuning` scores on the development set. Runs are kept in `--out`, so a repeated command only prints.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

import yaml
from pool import in_parallel

import polygraft
from polygraft.core.runs import TrainingRun

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
LANGUAGES = ("cs", "de", "en", "fr")
SKEW = {"de": 24_000, "fr": 4000, "cs": 800}  # pairs with English
SMALL = {"layers": 2, "width": 96, "dropout": 0}  # too short a run to overfit


def row(recipe, each_phase=None, **settings):
    written = yaml.safe_load((RECIPES / f"{recipe}.yaml").read_text())
    return written | {"phases": [phase | (each_phase or {}) for phase in written["phases"]]} | settings


def small(recipe="multilingual", each_phase=None, **settings):
    """From nothing, in about three minutes on one core. Every row takes the same steps, whatever its data."""
    schedule = {"epochs": None, "steps": 2500, "batch_tokens": 1024}
    return row(recipe, schedule | (each_phase or {}), **{"network": SMALL, "vocabulary": {"size": 2500}} | settings)


def further(recipe, model="small", **options):
    """Goes on from the row `model`."""
    return row(recipe, {"epochs": None, "steps": 1250, "batch_tokens": 1024} | options, model=model)


ROWS = {
    "small": small(),
    **{tags: small(tags=tags) for tags in ("T-ENC", "T-DEC", "S-ENC-T-ENC")},
    "bilingual-en-de": small("bilingual"),
    "two-languages": small(pair=["en-de"], both_ways=True),
    "three-languages": small(pair=["en-de", "en-fr"], both_ways=True),
    "deep": small(network=SMALL | {"layers": 4}),
    "wide": small(network=SMALL | {"width": 128}),
    "volt": small(vocabulary={"size": "volt"}),
    "sde": small("sde"),
    **{f"skewed-T{each}": small(each_phase={"temperature": each}, data="skewed") for each in (1, 5, 100)},
    "longer": further("robt", method="multilingual"),  # the control
    "robt": further("robt", steps=400),
    **{name: further(name) for name in ("language-aware", "sparse-layer", "lass", "serial-adapter", "ciat")},
    "ciat-no-embeddings": further("ciat", embeddings=False),
    "ciat-no-lower": further("ciat", layers="upper"),
    "ciat-no-upper": further("ciat", layers="lower"),
    "full": row("multilingual"),
    "full-longer": further("robt", "full", method="multilingual", steps=750),
    "full-robt": further("robt", "full", steps=250),
    "full-ciat": further("ciat", "full", steps=750),
}


def skewed(folder, out):
    english = (folder / "pretrain.en").read_text().splitlines()
    with out.open("w") as file:
        for language, size in SKEW.items():
            for own, other in zip(
                english[:size], (folder / f"pretrain.{language}").read_text().splitlines(), strict=False
            ):
                print(json.dumps({"translation": {"en": own, language: other}}), file=file)
    return out


def run(options, name):
    folder, (kind, *changes) = options.beds / "data/multi30k", name.split(":")
    settings, own = dict(ROWS[kind]), dict(change.split("=") for change in changes)
    settings["phases"] = [phase | own for phase in settings["phases"]]

    def files(stem):
        return [folder / f"{stem}.{language}" for language in LANGUAGES]

    is_skewed = settings["data"] == "skewed"
    settings["data"] = skewed(folder, options.out / f"{name}.jsonl") if is_skewed else files("pretrain")
    if "model" in settings:
        settings["model"] = options.out / settings["model"]
        while not TrainingRun(settings["model"]).is_finished:  # another process is training it
            time.sleep(1)
    test = files("dev" if options.tuning else "test")
    report = polygraft.train(out=options.out / name.replace(":", "+"), dev=files("dev"), test=test, **settings).report
    found = {"parameters": report.parameters, "added": report.parameters_added, "vocabulary": report.vocabulary}
    for label, exposure in (("supervised", "regular"), ("zero-shot", "unseen pair")):
        if scores := [each.score for each in report.results if each.exposure == exposure]:
            found[label] = round(fmean(score.bleu for score in scores), 2)
            found[f"{label} off target"] = round(fmean(score.off_target for score in scores), 4)
    return found | {each.direction: round(each.score.bleu, 1) for each in report.results} | report.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("beds", type=Path)
    parser.add_argument("--only", nargs="+", default=list(ROWS), metavar="ROW:NAME=VALUE")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/toolbox"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    bases = filter(None, (ROWS[name.split(":")[0]].get("model") for name in options.only))
    names = dict.fromkeys([*bases, *options.only])
    found = {name: result for (_, name), result in in_parallel(run, [(options, name) for name in names], options.jobs)}
    print(json.dumps({name: found[name] for name in names if name in found}, indent=2))


if __name__ == "__main__":
    main()
