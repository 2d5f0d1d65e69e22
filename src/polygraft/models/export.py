"""Write a checkpoint for CTranslate2, and prove that the result scores text as the checkpoint does."""

from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import torch
from torch import Tensor

from polygraft.core import files
from polygraft.core.errors import InputError, PolygraftError, suggest
from polygraft.models.checkpoint import write_files
from polygraft.models.conversion import convert
from polygraft.models.engines import Rows, spelt
from polygraft.models.loading import load, load_family
from polygraft.models.model import Model

# The mean difference in log-probability per token that each type's rounding can explain.
TOLERANCES = {"float32": 0.005, "float16": 0.05, "bfloat16": 0.25, "int8": 0.5}
PROBES, PROBE_TOKENS = 8, 12


@dataclass(frozen=True)
class Export:
    folder: Path
    quantization: str
    size: int  # bytes
    tokens_compared: int
    mean_difference: float  # in log-probability
    largest_difference: float


def to_ctranslate2(name: str | Path, out: Path, quantization: str = "float32") -> Export:
    """Convert into the new folder `out`, which appears only if the scores agree."""
    _check(name, out, quantization)
    model = load(name)
    sources, targets = _probes(model)
    expected = _scores(model, sources, targets)
    with files.whole(out) as scratch:
        scratch.mkdir()
        convert(model, scratch, quantization)
        write_files(scratch, model.family.files)
        difference = (_converted_scores(scratch, model, sources, targets) - expected).abs()
        if not (mean := difference.mean().item()) <= TOLERANCES[quantization]:
            remedy = "Use it with transformers." if quantization == "float32" else "Try --quantization float32."
            raise PolygraftError(
                f"In {quantization}, CTranslate2's log-probabilities differ from those of '{name}' by {mean:.3g} a "
                f"token, and {TOLERANCES[quantization]} is allowed. Nothing was written. {remedy}"
            )
    size = sum(file.stat().st_size for file in out.iterdir())
    return Export(out, quantization, size, len(difference), mean, difference.max().item())


def _check(name: str | Path, out: Path, quantization: str) -> None:
    if quantization not in TOLERANCES:
        remedy = suggest(quantization, TOLERANCES) or f" Choose from {', '.join(TOLERANCES)}."
        raise InputError(f"'{quantization}' is not a quantization.{remedy}")
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"'{out}' already exists. Give another --out, or remove it.")
    if quantization == "float16" and not (family := load_family(name)).allows_fp16:
        raise InputError(f"{family.name} models overflow in float16. Choose bfloat16, int8 or float32.")


def _probes(model: Model) -> tuple[Rows, Rows]:
    """Pairs of random tokens. The last rows of the vocabulary are among them, since a shifted id shows there."""
    family = model.family
    usable = torch.tensor(sorted(set(family.ids.values()) - {family.pad, family.eos, family.start}))
    drawn = usable[torch.randint(len(usable), (2, PROBES, PROBE_TOKENS), generator=torch.Generator().manual_seed(0))]
    drawn[:, :, -1] = usable[-PROBES:]
    sources, targets = drawn.tolist()
    return [[*ids, family.eos] for ids in sources], targets


@torch.no_grad()
def _scores(model: Model, sources: Rows, targets: Rows) -> Tensor:
    """The log-probability of each target token and of EOS, by the stock forward pass."""
    family = model.family
    inputs = torch.tensor([[family.start, *ids] for ids in targets])
    labels = torch.tensor([[*ids, family.eos] for ids in targets])
    logits = model.network(input_ids=torch.tensor(sources), decoder_input_ids=inputs, use_cache=False).logits
    logits[..., model.frozen_rows] = -torch.inf
    return logits.log_softmax(-1).gather(-1, labels[..., None]).flatten()


def _converted_scores(folder: Path, model: Model, sources: Rows, targets: Rows) -> Tensor:
    """Computed in float32 from the stored weights, so that the check is the same on any processor."""
    translator = ctranslate2.Translator(str(folder), compute_type="float32", intra_threads=torch.get_num_threads())
    results = translator.score_batch(spelt(sources, model.family), spelt(targets, model.family))
    return torch.tensor([result.log_probs for result in results]).flatten()
