"""The files of a checkpoint folder: which there are, and what they say without building a model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import yaml
from safetensors.torch import load_file

TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "vocab.json"),
    *("sentencepiece.bpe.model", "spiece.model", "source.spm", "target.spm"),
)
SMALL_FILES = ("config.json", "generation_config.json", "README.md", *TOKENIZER_FILES)
WEIGHT_FORMATS = (("model", "safetensors"), ("pytorch_model", "bin"))  # the preferred one first


def weight_patterns(stem: str, suffix: str) -> list[str]:
    return [f"{stem}.{suffix}", f"{stem}-*-of-*.{suffix}"]


def weight_files(folder: Path) -> list[Path]:
    patterns = (pattern for form in WEIGHT_FORMATS for pattern in weight_patterns(*form))
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in patterns)), [])


def stored_tensors(folder: Path) -> dict[str, torch.Tensor]:
    """The weights as the files have them, mapped into memory wherever the format allows."""
    return {name: tensor for file in weight_files(folder) for name, tensor in _tensors_in(file).items()}


def _tensors_in(file: Path) -> dict[str, torch.Tensor]:
    if file.suffix == ".safetensors":
        return load_file(file)
    with file.open("rb") as stream:
        is_archive = stream.read(2) == b"PK"
    return torch.load(file, map_location="cpu", weights_only=True, mmap=is_archive)


def tokenizer_files(folder: Path) -> dict[str, bytes]:
    """The tokenizer's files by name, less the paths that some versions of transformers left in its settings."""
    files = {name: (folder / name).read_bytes() for name in TOKENIZER_FILES if (folder / name).is_file()}
    if "tokenizer_config.json" in files:
        settings = json.loads(files["tokenizer_config.json"])
        kept = {key: value for key, value in settings.items() if not key.endswith(("_file", "_path", "_spm"))}
        files["tokenizer_config.json"] = as_json(kept)
    return files


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)


@contextmanager
def editing(files: dict[str, bytes], name: str) -> Iterator[dict[str, Any]]:
    """Change one JSON file among `files`."""
    content = json.loads(files[name])
    yield content
    files[name] = as_json(content)


def as_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode()


def card(folder: Path) -> dict[str, Any]:
    """The metadata at the top of the model card, if there is any."""
    try:
        before, metadata, _ = (folder / "README.md").read_text(encoding="utf-8").split("---", 2)
        fields = yaml.safe_load(metadata)
    except (OSError, ValueError, yaml.YAMLError):
        return {}
    return fields if isinstance(fields, dict) and not before.strip() else {}
