"""Training speed and peak memory beside Seq2SeqTrainer, on a random model of NLLB-600M's shape.

    python benchmarks/throughput.py [--json]
    python benchmarks/throughput.py --shape 3.3B --only graft --steps 2 --pairs 2000

Each contender has its own process, and CUDA if there is a card. Our settings are those that `adapt` resolves for a
bitext of `--pairs` pairs. We then learn a sample of it, `--steps` batches long, and the slower peers half as much in
steps of the same size. Our time includes writing rehearsal text, the teacher and every stage, and the sample's share
of what a run does only once, the Fisher matrix. Nobody's includes loading, converting, validation or saving.
"""

import argparse
import json
import math
import resource
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import ctranslate2
import torch
import transformers
from shapes import SHAPES, random_nllb

from polygraft.core.files import cache
from polygraft.core.languages import Direction
from polygraft.data.reading import read
from polygraft.methods.job import Job
from polygraft.methods.registry import METHODS
from polygraft.models.decoding import decoder_for
from polygraft.models.loading import load, load_family
from polygraft.retention.passages import Passage
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.scope import Scope
from polygraft.retention.survey import Teacher
from polygraft.retention.writer import Writer
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.hardware import GIB, Hardware
from polygraft.training.trainer import Trainer

DIRECTION = Direction.parse("de-fr")
NEWS = Path(__file__).resolve().parents[2] / "shared/data/wmt-news"
CONTENDERS = ("lcca", "lora", "graft", "full_finetune")
METHODS_TIMED = ("lcca", "graft")  # the others are the peers
TRANSLATOR = ctranslate2.Translator
FISHER_TIMED = 16  # sentences


class Clock(Counter):
    """Seconds by phase. An inner phase does not count in the outer one."""

    @contextmanager
    def timing(self, phase):
        started, inner = self._now(), self.total()
        yield
        spent = self._now() - started - (self.total() - inner)
        self[phase] += spent

    def _now(self):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.perf_counter()


class Stopping:
    """A CTranslate2 translator whose rows leave the batch at their sources' lengths, as if they had ended."""

    def __init__(self, *arguments, **options):
        self.translator = TRANSLATOR(*arguments, **options)

    def translate_batch(self, sources, *arguments, **options):
        def has_ended(step):
            return step.step + 1 >= len(sources[step.batch_id])

        return self.translator.translate_batch(sources, *arguments, callback=has_ended, **options)


class EchoingWriter(Writer):
    """A random model never stops. Let it write as many tokens as it has read, and rehearse on the text that it read."""

    def _translate(self, requests, seed):
        def as_long_as_the_source(_, source, ratio):
            return len(source) if ratio == 2 else 0

        with self.clock.timing("writing"):
            decoder = self.decoder
            run = decoder._engine.run
            with (
                patch("ctranslate2.Translator", Stopping),
                patch("polygraft.models.decoding.Decoder._cap", as_long_as_the_source),
                patch.object(decoder._engine, "run", lambda *batch: run(*batch) if batch[-1] else batch[1]),
            ):
                super()._translate(requests, seed)
        return [text for text, _ in requests]


def job_for(options, bitext, folder, clock):
    model = load(options.model)
    engine = Engine(model, Hardware.find(allows_fp16=True, gib=options.memory))
    scope = Scope.plan(model.family, [DIRECTION])
    passages = [Passage.of_bitext("in-domain", bitext, bitext.sample(1, 0), 0, is_lesson=True)]
    passages.append(Passage.general(scope.english, 0))
    writer = EchoingWriter(partial(decoder_for, options.model, exact=False), folder)
    writer.clock = clock
    # NLLB was trained on pairs without English, so its direct route is taken to be the better teacher.
    rehearsal = Rehearsal(model.family, writer, scope, passages, {DIRECTION.target: Teacher(30, pivots=False)})
    return Job(engine, [bitext], [encoded(model.family, bitext)], [], rehearsal, folder, 0)


def encoded(family, bitext):
    return Examples.encode(family, DIRECTION, bitext.sources, bitext.targets).fitting(family)


def resolved(name, job, pairs):
    """The method as it would run on `pairs` pairs like these."""
    [examples] = job.examples
    copies = Examples.join([examples] * math.ceil(pairs / len(examples)))
    return METHODS[name]().resolved(replace(job, examples=[Examples(copies.table.slice(0, pairs))]))


def ours(options, bitext, name):
    clock = Clock()
    with TemporaryDirectory() as folder:
        job = job_for(options, bitext, Path(folder), clock)
        whole = resolved(name, job, options.pairs)
        sample = bitext.sample(round(options.steps * whole.batch_tokens * len(bitext) / job.tokens), 0)
        job = replace(job, bitexts=[sample], examples=[encoded(job.model.family, sample)])
        method = whole.model_copy(update={"steps": options.steps})
        if name == "lcca":
            method.fisher_sentences = FISHER_TIMED
        stages = method.stages(job)
        with patch.object(Job, "fisher", clock.timing("Fisher matrix")(Job.fisher)):
            while stage := clock.timing("teacher and examples")(next)(stages, None):
                job.rehearsal.writer.close()
                with clock.timing(stage.name), Trainer.of(job.engine, stage) as trainer:
                    draws = zip(*(term.stream for term in stage.terms), strict=True)
                    for step, batches in enumerate(islice(draws, stage.steps)):
                        trainer.step(batches, step, 1.0, 0)
                del trainer
    if name == "lcca":
        clock["Fisher matrix"] += clock.pop("writing")
        clock["Fisher matrix"] *= whole.fisher_sentences / FISHER_TIMED * options.steps / whole.steps
    settings = whole.model_dump(mode="json", exclude_defaults=True)
    return {"tokens": job.tokens, "pairs": len(sample), "seconds": clock, "settings": settings}


def theirs(options, bitext, name):
    import peers

    clock, examples = Clock(), encoded(load_family(options.model), bitext.sample(options.sample // 2, 0))
    accumulate = math.ceil(options.sample / options.rows / options.steps)
    trainer = peers.trainer(options.model, examples, lora=name == "lora", rows=options.rows, accumulate=accumulate)
    with clock.timing("training"):
        trainer.train()
    settings = {"rows": options.rows, "accumulate": accumulate}
    return {"tokens": examples.tokens, "pairs": len(examples), "seconds": clock, "settings": settings}


def contend(options, bitext):
    with redirect_stdout(sys.stderr):
        result = (ours if options.contender in METHODS_TIMED else theirs)(options, bitext, options.contender)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    peak = torch.cuda.max_memory_allocated() if torch.cuda.is_available() else resident
    return result | {"tokens_per_second": result["tokens"] / result["seconds"].total(), "peak_gib": peak / GIB}


def in_own_process(contender, *arguments):
    command = [sys.executable, __file__, *sys.argv[1:], "--contender", contender, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout


def side_by_side(options):
    in_own_process("nobody")  # makes the model and its conversion
    results, sample = {}, options.sample
    for name in options.only:
        result = results[name] = json.loads(in_own_process(name, "--sample", str(sample)))
        sample = result["pairs"] if name in METHODS_TIMED else sample
        phases = ", ".join(f"{phase} {seconds:.1f} s" for phase, seconds in result["seconds"].items())
        speed, peak = result["tokens_per_second"], result["peak_gib"]
        print(f"{name}: {speed:.0f} tokens/s in {peak:.2f} GiB ({phases}) {result['settings']}", file=sys.stderr)
    ratios = {}
    for label, name, peer in (("lcca", "lcca", "lora"), ("default", "graft", "full_finetune")):
        for kind, key in (("", "tokens_per_second"), ("_memory", "peak_gib")) if {name, peer} <= set(results) else ():
            ratios[f"{label}{kind}_vs_{peer}"] = round(results[name][key] / results[peer][key], 3)
    return ratios, results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", nargs="+", type=Path, default=[NEWS / "train.de", NEWS / "train.fr"], help="a de-fr bitext")
    add("--shape", choices=SHAPES, default="600M")
    add("--pairs", type=int, default=100_000)
    add("--steps", type=int, default=30 if torch.cuda.is_available() else 4)
    add("--rows", type=int, default=64 if torch.cuda.is_available() else 16, help="in a batch of the peers")
    add("--memory", type=float, metavar="GIB", help="as for adapt")
    add("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    add("--json", action="store_true")
    add("--contender", help=argparse.SUPPRESS)
    add("--sample", type=int, default=500, help=argparse.SUPPRESS)
    options = parser.parse_args()
    transformers.utils.logging.disable_progress_bar()
    if not options.contender:
        ratios, results = side_by_side(options)
        lines = (f"{name}: {ratio}" for name, ratio in ratios.items())
        print(json.dumps(ratios | {"contenders": results}) if options.json else "\n".join(lines))
        return
    bitext = read(options.data, DIRECTION)
    options.model = random_nllb(options.shape, bitext.sources + bitext.targets, cache("benchmarks") / options.shape)
    if options.contender == "nobody":
        decoder_for(options.model, exact=False).translate(["."], DIRECTION, retry=False)
    else:
        print(json.dumps(contend(options, bitext)))


if __name__ == "__main__":
    main()
