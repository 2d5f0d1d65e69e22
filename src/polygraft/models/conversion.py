"""Weights in CTranslate2's format: converted from memory, and cached for checkpoints on disk."""

import copy
import hashlib
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from ctranslate2.converters import transformers as loaders
from ctranslate2.specs.model_spec import PyTorchVariable, visit_spec
from filelock import FileLock

from polygraft.core import files
from polygraft.models import checkpoint
from polygraft.models.loading import load, locate
from polygraft.models.model import Model

CACHE_BYTES = 20 * 2**30
CACHE_ENTRIES = 12
NEVER = -1e4  # a logit bias that rules a token out, and still fits float16


def convert(model: Model, folder: Path, quantization: str = "float32") -> None:
    """Write the model into `folder`, which must exist."""
    model.require_stock()
    family = model.family
    with torch.no_grad():
        spec = getattr(loaders, family.ctranslate2_loader)().get_model_spec(_for_loader(model))
    if model.frozen_rows and model.head_bias is not None:
        spec.decoder.projection.bias = model.head_bias.cpu().index_fill(0, torch.tensor(model.frozen_rows), NEVER)
    # The stock converter guesses the names of rows from the tokenizer's length; the family knows them.
    spec.register_source_vocabulary(family.tokens)
    spec.register_target_vocabulary(family.tokens)
    spec.config.bos_token = spec.config.decoder_start_token = family.tokens[family.start]
    spec.config.eos_token, spec.config.unk_token = family.tokens[family.eos], family.tokens[family.unk]
    spec.config.layer_norm_epsilon = getattr(family.config, "layer_norm_epsilon", None)
    visit_spec(spec, _borrow)
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))


def cached_conversion(name: str | Path, quantization: str = "float32") -> Path:
    """The conversion of a checkpoint. Processes that ask at the same time convert it once."""
    root = files.cache("ctranslate2")
    entry = root / f"{_fingerprint(locate(name))}-{quantization}"
    with FileLock(root / ".lock"):
        if not (entry / "model.bin").is_file():
            files.remove(entry)
            with files.whole(entry) as scratch:
                scratch.mkdir()
                convert(load(name), scratch, quantization)
        entry.touch()
        _evict(root, keep=entry)
    return entry


class _Borrowed(PyTorchVariable):
    """CTranslate2 quantizes in place. That would spoil the model, and draw all of a mapped checkpoint into memory."""

    def numpy(self) -> Any:
        return super().numpy().copy()


def _borrow(layer: Any, path: str, value: object) -> None:
    if isinstance(value, torch.Tensor):
        setattr(layer, path.rpartition("/")[2], _Borrowed(value))


def _for_loader(model: Model) -> Any:
    """The network on the CPU, with a configuration of its own: loaders write to it."""
    network, cpu = model.network, torch.device("cpu")
    stand_in = copy.copy(network) if network.device == cpu else model.copied_to(cpu).network
    stand_in.config = copy.deepcopy(network.config)
    stand_in.config.update(model.family.ctranslate2_settings)
    return stand_in


def _fingerprint(folder: Path) -> str:
    small = [folder / name for name in checkpoint.SMALL_FILES if name != "README.md" and (folder / name).is_file()]
    stats = [(path.resolve(), path.stat()) for path in (*small, *checkpoint.weight_files(folder))]
    identity = [(str(path), stat.st_size, stat.st_mtime_ns, stat.st_ino) for path, stat in stats]
    return hashlib.sha256(repr((ctranslate2.__version__, identity)).encode()).hexdigest()[:24]


def _evict(root: Path, keep: Path) -> None:
    """Remove the conversions that were used longest ago."""
    entries = sorted(filter(Path.is_dir, root.iterdir()), key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
    size = 0
    for rank, entry in enumerate(entries):
        size += sum(file.stat().st_size for file in entry.iterdir())
        if entry != keep and (size > CACHE_BYTES or rank >= CACHE_ENTRIES):
            files.remove(entry)
