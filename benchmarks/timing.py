"""Every command through the command line and the Python API, at a usual size and at ten times that.

    python benchmarks/timing.py BEDS [--only adapt translate]

Each measurement has a process and an empty cache of its own. The API's time leaves out the imports. The model is the
test beds' small NLLB, and those that train take 30 steps. Each line joins two of Multi30k's captions.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polygraft

SIZES = {  # lines, or for `export` the model's layers
    "corpus": 20_000,
    "translate": 500,
    "evaluate": 500,
    "mine": 1000,
    "export": 4,
    "train": 5000,
    "adapt": 5000,
    "compare": 5000,
}
STEPS = {"steps": 30, "batch_tokens": 700}
POSITIONAL = {"corpus": "data", "translate": "lines", "mine": "files", "export": "model"}


def write_text(beds, folder, name, count, stem="pretrain"):
    files = [folder / f"{name}.{language}" for language in ("de", "fr")]
    for file in files:
        lines, rng = (beds / f"data/multi30k/{stem}{file.suffix}").read_text().splitlines(), random.Random(0)
        file.write_text("".join(f"{rng.choice(lines).rstrip('.')}, {rng.choice(lines)}\n" for _ in range(count)))
    return list(map(str, files))


def settings_for(command, size, beds, folder):
    model, out = str(beds / "models/captions-nllb-tiny"), str(folder / "out")
    data, recipe = write_text(beds, folder, "text", 100 if command == "export" else size), folder / "recipe.yaml"
    own = {"network": {"layers": 4, "width": 128}, "phases": [STEPS]}
    recipe.write_text(json.dumps({"pair": "de-fr"} | (own if command == "train" else {"options": STEPS})))
    if command == "export":
        small = {"network": {"layers": size, "width": 256}}
        model = str(untrained(data, small, folder))
    test, run = write_text(beds, folder, "test", 100, "dev"), {"data": data, "recipe": str(recipe), "out": out}
    return {
        "corpus": {"data": data, "pair": "de-fr", "out": f"{out}.jsonl"},
        "translate": {"lines": data[0], "model": model, "pair": "de-fr"},
        "evaluate": {"model": model, "data": data, "pair": "de-fr"},
        "mine": {"files": data, "encoder": model, "out": f"{out}.jsonl"},
        "export": {"model": model, "to": "ctranslate2", "out": out},
        "train": run | {"dev": test},
        "adapt": run | {"model": model},
        "compare": run | {"model": model, "test": test, "methods": "finetune"},
    }[command]


def untrained(data, settings, folder):
    from polygraft.core.training import TrainingRecipe, Vocabulary
    from polygraft.models.fresh import network, subwords

    pieces = subwords.learn({"deu_Latn": Path(data[0]).read_text().splitlines()}, Vocabulary(size=500))
    network.write_fresh(folder / "model", TrainingRecipe(data=data, **settings), pieces, ["deu_Latn", "fra_Latn"])
    return folder / "model"


def by_api(command, settings):
    function, started = getattr(polygraft, command), time.monotonic()
    if command == "translate":
        list(function(**settings | {"lines": Path(settings["lines"]).read_text().splitlines()}))
    else:
        function(**settings)
    print(time.monotonic() - started)


def measure(command, size, way, beds):
    with TemporaryDirectory() as folder:
        settings, words = settings_for(command, size, beds, Path(folder)), ["-m", "polygraft", command, "--quiet"]
        for key, value in settings.items():
            words += [f"--{key}"] * (key != POSITIONAL.get(command)) + (value if isinstance(value, list) else [value])
        words = words if way == "CLI" else [__file__, beds, "--call", command, json.dumps(settings)]
        environment, started = os.environ | {"POLYGRAFT_CACHE": f"{folder}/cache"}, time.monotonic()
        done = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
        return time.monotonic() - started if way == "CLI" else float(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("beds", type=Path)
    parser.add_argument("--only", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--call", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        by_api(options.call[0], json.loads(options.call[1]))
        return
    print("| Command | Size | CLI | API | 10 times: CLI | API |")
    for command in options.only:
        sizes = SIZES[command], 10 * SIZES[command]
        seconds = [measure(command, size, way, options.beds) for size in sizes for way in ("CLI", "API")]
        print(f"| `{command}` | {sizes[0]:,} | {' | '.join(f'{each:.1f}' for each in seconds)} |", flush=True)


if __name__ == "__main__":
    main()
