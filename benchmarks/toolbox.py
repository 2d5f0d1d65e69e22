"""The techniques of multilingual NMT on Multi30k's 24,000 captions, each as a change to a recipe in `recipes/`.

    python benchmarks/toolbox.py BEDS --jobs 2
    python benchmarks/toolbox.py BEDS --only multilingual ciat --tuning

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
BILINGUAL = ("en-cs", "en-de", "en-fr", "cs-en", "de-en", "fr-en")


def row(recipe, each_phase=None, **settings):
    written = yaml.safe_load((RECIPES / f"{recipe}.yaml").read_text())
    return written | {"phases": [phase | (each_phase or {}) for phase in written["phases"]]} | settings


ROWS = {
    "multilingual": row("multilingual"),
    "deep": row("multilingual", network={"layers": 9, "width": 128}),
    "wide": row("multilingual", network={"layers": 4, "width": 184}),
    "sde": row("sde"),
    **{tags: row("multilingual", tags=tags) for tags in ("T-ENC", "T-DEC", "S-ENC-T-ENC")},
    "volt": row("multilingual", vocabulary={"size": "volt"}),
    "separate": row("multilingual", vocabulary={"size": 5000, "separate": True}),
    "three-languages": row("multilingual", pair=["en-de", "en-fr"], both_ways=True),
    "two-languages": row("multilingual", pair=["en-de"], both_ways=True),
    **{f"skewed-T{each}": row("multilingual", {"temperature": each}, data="skewed") for each in (1, 5, 100)},
    **{f"bilingual-{pair}": row("bilingual", pair=pair) for pair in BILINGUAL},
    "robt": row("robt"),
    "language-aware+robt": row("robt", phases=row("language-aware")["phases"] + row("robt")["phases"]),
    **{name: row(name) for name in ("lass", "language-aware", "serial-adapter", "ciat", "sparse-layer")},
    "serial-adapter-joint": row("serial-adapter", {"joint": True}),
    "ciat-no-embeddings": row("ciat", {"embeddings": False}),
    "ciat-no-lower": row("ciat", {"layers": "upper"}),
    "ciat-no-upper": row("ciat", {"layers": "lower"}),
    "longer": row("lass", phases=[{"method": "multilingual", "epochs": 1}]),  # the control for those that go on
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
        settings["model"] = options.base or options.out / "multilingual"
        while not (options.base or TrainingRun(settings["model"]).is_finished):  # another process is training it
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
    parser.add_argument("--base", type=Path, help="the model to go on from (the row `multilingual`)")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/toolbox"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    goes_on = not options.base and any("model" in ROWS[name.split(":")[0]] for name in options.only)
    names = dict.fromkeys(["multilingual"] * goes_on + options.only)
    found = {name: result for (_, name), result in in_parallel(run, [(options, name) for name in names], options.jobs)}
    print(json.dumps({name: found[name] for name in names if name in found}, indent=2))


if __name__ == "__main__":
    main()
