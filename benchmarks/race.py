"""How long Seq2SeqTrainer takes to reach the BLEU of a finished run, on the same bitext.

    python benchmarks/race.py RUN --test test.de test.fr --peer lora --epochs 4 --learning-rate 2e-3

The peer is scored after each epoch, off the clock. It guards nothing against forgetting and writes no
report, which the run's time includes.
"""

import argparse
import copy
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import peers
import transformers

import polygraft
from polygraft.core.languages import Direction
from polygraft.core.recipe import read_recipe
from polygraft.core.runs import Run
from polygraft.data.reading import read
from polygraft.models.loading import load_family
from polygraft.training.examples import Examples


class Referee(transformers.TrainerCallback):
    def __init__(self, score, tokenizer):
        self.score, self.tokenizer, self.started = score, tokenizer, time.monotonic()

    def on_epoch_end(self, arguments, state, control, model, **_):
        paused = time.monotonic()
        with TemporaryDirectory() as folder:
            merged = copy.deepcopy(model).merge_and_unload() if hasattr(model, "peft_config") else model
            merged.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
            bleu = self.score(folder)
        print(f"epoch {state.epoch:.0f}: {bleu:.1f} BLEU after {paused - self.started:.0f} s", flush=True)
        self.started += time.monotonic() - paused


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--test", nargs="+", required=True)
    parser.add_argument("--peer", choices=["lora", "full_finetune"], required=True)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--learning-rate", type=float, required=True)
    options = parser.parse_args()
    run = Run(options.run)
    recipe, [pair] = read_recipe(run.recipe), run.report.directions

    def score(model):
        return polygraft.evaluate(model, options.test, pair=pair, only=True).directions[0].score.bleu

    goal = score(run.folder)
    print(f"{run.report.method}: {goal:.1f} BLEU after {sum(run.report.seconds.values()):.0f} s {run.report.seconds}")
    family, bitext = load_family(recipe["model"]), read(recipe["data"], Direction.parse(pair))
    examples = Examples.encode(family, bitext.direction, bitext.sources, bitext.targets).fitting(family)
    schedule = {"rows": 32, "epochs": options.epochs, "learning_rate": options.learning_rate}
    referee = Referee(score, family.tokenizer)
    peers.trainer(recipe["model"], examples, lora=options.peer == "lora", callbacks=[referee], **schedule).train()


if __name__ == "__main__":
    main()
