"""`translate` beside batched `generate` and CTranslate2 called directly, at one beam size, each in its own process.

    python benchmarks/decoding.py --model google/flan-t5-small --data dev.de dev.en --pair de-en --lines 500

The clock runs from text to text, after loading and a warm-up. The peers get what a competent user would give them:
batches sorted by length, and a cap on output length that follows the source.
"""

import argparse
import json
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import ctranslate2
import torch

from polygraft.api.translate import translator
from polygraft.core.languages import Direction
from polygraft.data.reading import read
from polygraft.evaluation import bleu
from polygraft.models.conversion import cached_conversion
from polygraft.models.engines import Rows, padded, spelt
from polygraft.models.families import Family
from polygraft.models.loading import load, load_family
from polygraft.report.text import table

Translate = Callable[[list[str]], list[str]]
PEER_BATCH = 64


def with_generate(options: argparse.Namespace, direction: Direction) -> Translate:
    model = load(options.model)
    prefix = model.family.prefix(direction)

    def search(sources: Rows, limit: int) -> Rows:
        return model.network.generate(
            input_ids=padded(sources, model.family.pad),
            attention_mask=padded([[1] * len(ids) for ids in sources], 0),
            forced_bos_token_id=prefix[0] if prefix else None,
            num_beams=options.beam,
            max_new_tokens=limit,
        ).tolist()

    return partial(in_sorted_batches, search, model.family, direction)


def with_ctranslate2(options: argparse.Namespace, direction: Direction, *, compute_type: str) -> Translate:
    family, folder = load_family(options.model), str(cached_conversion(options.model))
    engine = ctranslate2.Translator(folder, compute_type=compute_type, intra_threads=torch.get_num_threads())
    prefix = family.prefix(direction)

    def search(sources: Rows, limit: int) -> Rows:
        prefixes = spelt([prefix] * len(sources), family) if prefix else None
        results = engine.translate_batch(
            spelt(sources, family), prefixes, beam_size=options.beam, max_decoding_length=limit
        )
        return [[family.ids.get(token, family.unk) for token in result.hypotheses[0]] for result in results]

    return partial(in_sorted_batches, search, family, direction)


def with_polygraft(options: argparse.Namespace, direction: Direction, *, int8: bool) -> Translate:
    translate = translator(options.model, pair=str(direction), beam=options.beam, int8=int8)
    return lambda lines: list(translate(lines))


def in_sorted_batches(
    search: Callable[[Rows, int], Rows], family: Family, direction: Direction, lines: list[str]
) -> list[str]:
    sources = family.encode_sources(lines, direction)
    order = sorted(range(len(lines)), key=lambda row: len(sources[row]))
    labels: dict[int, list[int]] = {}
    for start in range(0, len(order), PEER_BATCH):
        rows = order[start : start + PEER_BATCH]
        found = search([sources[row] for row in rows], 2 * len(sources[rows[-1]]) + 16)
        labels.update(zip(rows, found, strict=True))
    return family.decode(labels[row] for row in range(len(lines)))


SYSTEMS: dict[str, Callable[[argparse.Namespace, Direction], Translate]] = {
    "generate": with_generate,
    "ctranslate2 float32": partial(with_ctranslate2, compute_type="float32"),
    "translate float32": partial(with_polygraft, int8=False),
    "ctranslate2 int8": partial(with_ctranslate2, compute_type="int8"),
    "translate int8": partial(with_polygraft, int8=True),
}


def measure(system: str, options: argparse.Namespace) -> dict[str, float]:
    direction = Direction.parse(options.pair)
    bitext = read(options.data, direction).sample(options.lines, seed=0)
    translate = SYSTEMS[system](options, direction)
    translate(bitext.sources[:4])
    cpu, wall = time.process_time(), time.perf_counter()
    hypotheses = translate(bitext.sources)
    seconds = {"cpu_seconds": time.process_time() - cpu, "wall_seconds": time.perf_counter() - wall}
    return {**seconds, "bleu": bleu(hypotheses, bitext.targets, direction.target)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--data", required=True, nargs="+", metavar="FILE")
    parser.add_argument("--pair", required=True)
    parser.add_argument("--lines", type=int, default=500)
    parser.add_argument("--beam", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = {system: pool.submit(measure, system, options).result() for system in SYSTEMS}
    for result in results.values():
        result["speed_vs_generate"] = results["generate"]["cpu_seconds"] / result["cpu_seconds"]
    rows = [[system, *(f"{value:.2f}" for value in result.values())] for system, result in results.items()]
    print(json.dumps(results) if options.json else table([["system", *results["generate"]], *rows], left=1))


if __name__ == "__main__":
    main()
