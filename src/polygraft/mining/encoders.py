"""Sentences to vectors, by a sentence-transformers model or by a translation model's own encoder."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from polygraft.core.errors import InputError, require
from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.core.progress import log
from polygraft.models.loading import load, locate
from polygraft.models.quiet import quiet
from polygraft.training.hardware import Hardware

DEFAULT = "sentence-transformers/LaBSE"
FALLBACK = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BATCH_TOKENS = 4096
LONGEST = 256  # tokens of a sentence that a translation model's encoder reads


class Encoder(ABC):
    def __init__(self, name: str, network: Any) -> None:
        hardware = Hardware.find(allows_fp16=False)
        self.name, self.device = name, hardware.device
        self.network = network.to(hardware.device, hardware.dtype).eval()

    @abstractmethod
    def embed(self, sentences: Sequence[str], language: Language) -> np.ndarray:
        """[sentences, width], not normalised."""

    def check(self, language: Language) -> None:  # noqa: B027 (most encoders take any text)
        """Refuse a language that the encoder cannot be given."""

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the name, the layers, the weights or their precision."""
        digest = hashlib.sha256(f"{self.name}\n{self.network}".encode())
        for parameter in self.network.parameters():
            digest.update(parameter.detach().cpu().flatten().view(torch.uint8).numpy())
        return digest.hexdigest()


class SentenceEncoder(Encoder):
    def __init__(self, name: str) -> None:
        library = require("sentence_transformers", "mine", "Mining with a sentence encoder")
        try:
            with quiet():
                network = library.SentenceTransformer(name, device="cpu", trust_remote_code=False)
        except Exception as error:  # a damaged file can raise nearly anything
            reason = str(error).strip().partition("\n")[0][:200]
            raise InputError(
                f"Cannot load the encoder '{name}' ({reason}). Name a sentence-transformers or a translation model."
            ) from error
        super().__init__(name, network)

    def embed(self, sentences: Sequence[str], language: Language) -> np.ndarray:
        vectors = self.network.encode(list(sentences), batch_size=64, convert_to_tensor=True, show_progress_bar=False)
        return vectors.float().cpu().numpy()


class TranslationEncoder(Encoder):
    """The mean of the encoder's last states."""

    def __init__(self, name: str) -> None:
        self.model = load(name)
        self.family = self.model.family
        super().__init__(name, self.model.encoder)

    def check(self, language: Language) -> None:
        self.family.check(self._direction(language))

    def embed(self, sentences: Sequence[str], language: Language) -> np.ndarray:
        limit = min(LONGEST, self.family.max_length)
        rows = [ids[:limit] for ids in self.family.encode_sources(sentences, self._direction(language))]
        order = np.argsort([-len(ids) for ids in rows], kind="stable")
        means = [self._means(batch) for batch in _batches([rows[index] for index in order])]
        return torch.cat(means).numpy()[np.argsort(order)]

    def _direction(self, language: Language) -> Direction:
        """Some families tag the source with its target. One target for all keeps their vectors comparable."""
        offered = [] if self.family.accepts(ENGLISH, "target") else self.family.targets
        return Direction(language, next(iter(offered), ENGLISH))

    @torch.inference_mode()
    def _means(self, rows: list[list[int]]) -> Tensor:
        ids = pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=-1).to(self.device)
        mask = ids >= 0  # [batch, source]
        states = self.model.encode(ids.where(mask, self.family.pad), mask.long()).float()  # [batch, source, width]
        return ((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).cpu()


def load_encoder(name: str | Path | None = None) -> Encoder:
    """The encoder of a hub name, a folder or an earlier run; by default, the best one that can be had."""
    if name is not None:
        return _named(str(Path(name).expanduser()) if str(name).startswith("~") else str(name))
    require("sentence_transformers", "mine", "Mining with the default encoder")
    try:
        return _named(DEFAULT)
    except InputError:
        log.warning("%s cannot be loaded, so mining uses %s, which knows fewer languages.", DEFAULT, FALLBACK)
        return _named(FALLBACK)


def _named(name: str) -> Encoder:
    is_sentence_encoder = (Path(name) / "modules.json").is_file() or not _translates(locate(name, weights=False))
    return SentenceEncoder(name) if is_sentence_encoder else TranslationEncoder(name)


def _translates(folder: Path) -> bool:
    file = folder / "config.json"
    try:
        architectures = json.loads(file.read_bytes()).get("architectures") or []
    except (ValueError, AttributeError) as error:
        raise InputError(f"{file} is not a model's configuration ({error}). Copy or download it again.") from error
    return any(name.endswith(("ForConditionalGeneration", "MTModel")) for name in architectures)


def _batches(longest_first: list[list[int]]) -> Iterator[list[list[int]]]:
    start = 0
    while start < len(longest_first):
        end = start + max(1, BATCH_TOKENS // len(longest_first[start]))
        yield longest_first[start:end]
        start = end
