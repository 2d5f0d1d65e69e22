"""The two things that can run a search over one batch: CTranslate2, and transformers' own `generate`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import ctranslate2
import torch
from transformers import GenerationConfig

from polygraft.core.languages import Direction
from polygraft.models import cards
from polygraft.models.families import Family
from polygraft.models.model import Model
from polygraft.models.quiet import quiet

Rows = list[list[int]]


@dataclass(frozen=True)
class Search:
    beam: int = 1
    temperature: float | None = None  # None searches, a number samples
    top_k: int = 0  # 0 samples from the whole vocabulary
    seed: int = 0
    repetition_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    ban_unknown: bool = False
    direction: Direction | None = None  # for a model whose modules depend on it


class Engine(Protocol):
    @property
    def device(self) -> torch.device: ...

    def searching(self, search: Search) -> AbstractContextManager[None]:
        """Entered once around all the batches of a call, to seed the sampler."""

    def run(self, sources: Rows, prefixes: Rows, search: Search, limit: int) -> Rows:
        """At most `limit` labels for each source, from its prefix up to and including EOS."""


class CTranslate2Engine:
    def __init__(self, family: Family, folder: Callable[[], Path], exact: bool) -> None:
        self.family, self.folder, self.exact = family, folder, exact
        self.ids = {token: index for index, token in enumerate(family.tokens)}
        self.translator: Any = None
        self.device = (cards.suits_ctranslate2() and cards.current()) or torch.device("cpu")

    @contextmanager
    def searching(self, search: Search) -> Iterator[None]:
        if search.temperature:
            # A worker thread reads the seed once, when it first samples: only a new translator starts afresh.
            ctranslate2.set_random_seed(search.seed % (2**32 - 1))
            self.translator = None
        if self.translator is None:
            self.translator = self._open()
        yield

    def run(self, sources: Rows, prefixes: Rows, search: Search, limit: int) -> Rows:
        results = self.translator.translate_batch(
            spelt(sources, self.family),
            spelt(prefixes, self.family) if any(prefixes) else None,
            beam_size=search.beam,
            sampling_topk=search.top_k if search.temperature else 1,
            sampling_temperature=search.temperature or 1.0,
            repetition_penalty=search.repetition_penalty,
            no_repeat_ngram_size=search.no_repeat_ngram_size,
            disable_unk=search.ban_unknown,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=limit,
            return_end_token=True,
        )
        return [[self.ids[token] for token in result.hypotheses[0]] for result in results]

    def _open(self) -> Any:
        device, index = self.device.type, self.device.index or 0
        fastest = ["int8_bfloat16", *(["int8_float16"] if self.family.allows_fp16 else []), "int8_float32"]
        available = ctranslate2.get_supported_compute_types(device, index)
        compute_type = next((kind for kind in fastest if kind in available and not self.exact), "float32")
        return ctranslate2.Translator(
            str(self.folder()),
            device,
            device_index=index,
            compute_type=compute_type,
            intra_threads=torch.get_num_threads(),
        )


class EagerEngine:
    def __init__(self, open_model: Callable[[], Model]) -> None:
        self._open_model = open_model

    @cached_property
    def model(self) -> Model:
        return self._open_model()

    @property
    def device(self) -> torch.device:
        return self.model.network.device

    @contextmanager
    def searching(self, search: Search) -> Iterator[None]:
        """Switch off dropout and the checkpoint's generation defaults, and leave training's random numbers alone."""
        network = self.model.network
        self.model.route(search.direction)
        training, defaults = [module for module in network.modules() if module.training], network.generation_config
        network.eval().generation_config = GenerationConfig()
        try:
            with (
                quiet(),
                torch.no_grad(),
                torch.random.fork_rng([network.device] if network.device.type == "cuda" else []),
            ):
                torch.manual_seed(search.seed)
                yield
        finally:
            network.generation_config = defaults
            for module in training:
                module.training = True

    def run(self, sources: Rows, prefixes: Rows, search: Search, limit: int) -> Rows:
        family, device = self.model.family, self.model.network.device
        sampling = {"do_sample": True, "temperature": float(search.temperature or 1), "top_k": search.top_k}
        rows = self.model.network.generate(
            input_ids=padded(sources, family.pad).to(device),
            attention_mask=padded([[1] * len(ids) for ids in sources], 0).to(device),
            decoder_input_ids=torch.tensor([[family.start, *prefix] for prefix in prefixes], device=device),
            num_beams=search.beam,
            repetition_penalty=search.repetition_penalty,
            no_repeat_ngram_size=search.no_repeat_ngram_size,
            max_length=limit + 1,
            suppress_tokens=[*family.frozen_rows, *([family.unk] if search.ban_unknown else [])] or None,
            renormalize_logits=bool(family.frozen_rows),
            decoder_start_token_id=family.start,
            eos_token_id=family.eos,
            pad_token_id=family.pad,
            use_cache=True,
            **(sampling if search.temperature else {}),
        )[:, 1:].tolist()
        return [ids[: ids.index(family.eos) + 1] if family.eos in ids else ids for ids in rows]


def spelt(rows: Rows, family: Family) -> list[list[str]]:
    """Ids as the token strings that CTranslate2 takes."""
    return [[family.tokens[index] for index in ids] for ids in rows]


def padded(rows: Rows, value: int) -> torch.Tensor:
    longest = max(map(len, rows))
    return torch.tensor([ids + [value] * (longest - len(ids)) for ids in rows])
