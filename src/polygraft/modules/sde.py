"""Soft Decoupled Encoding (Wang et al., ICLR 2019) in place of the source embedding.

For a word w of language L: c = tanh(ngrams(w) Wc), c_L = tanh(c W_L), e = c_L + softmax(c_L Ws^T / sqrt(d)) Ws.
N-grams are hashed, not listed. A word fills as many positions as it has subwords, each with the word's one vector.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

import torch
from torch import nn
from xxhash import xxh32_intdigest

from polygraft.models.families import Family
from polygraft.models.model import Model
from polygraft.models.subwords import SPACE
from polygraft.modules.routed import Routed

LONGEST_NGRAM = 4


class SoftDecoupled(Routed):
    """`size` is the number of latent vectors. Setting: `ngrams`, the rows that n-grams are hashed into."""

    kind = "sde"
    per = "source"

    def build(self, model: Model) -> nn.Module:
        own = nn.Linear(model.width, model.width, bias=False)
        nn.init.eye_(own.weight)
        return own

    def join(self, model: Model) -> None:
        self._family = model.family
        self.spelling = nn.EmbeddingBag(self.settings["ngrams"], model.width, mode="sum")
        nn.init.normal_(self.spelling.weight, std=0.1)
        self.latent = nn.Parameter(torch.randn(self.size or 10_000, model.width) * 0.1)
        self.after(model.encoder.embed_tokens, self._replace)

    def outputs(self) -> Iterator[nn.Parameter]:
        return iter(())

    def embed(self, words: list[str], own: nn.Module) -> torch.Tensor:
        """[words, width]"""
        bags, device = [ngrams(word, len(self.spelling.weight)) for word in words], self.latent.device
        starts = torch.tensor([0, *accumulate(map(len, bags))][:-1], dtype=torch.long, device=device)
        spelt = self.spelling(
            torch.tensor([row for bag in bags for row in bag], dtype=torch.long, device=device), starts
        )
        lexical = own(spelt.tanh()).tanh()
        return lexical + (lexical @ self.latent.T / self.latent.shape[1] ** 0.5).softmax(-1) @ self.latent

    def _replace(self, own: nn.Module, arguments: tuple[torch.Tensor, ...], _keywords: Any, usual: torch.Tensor) -> Any:
        """Tags, padding and the end of the sentence keep their usual rows."""
        numbers = {"": 0}
        rows = (words_at(ids, self._family) for ids in arguments[0].tolist())
        places = torch.tensor([[numbers.setdefault(word, len(numbers)) for word in row] for row in rows])
        places = places.to(usual.device)
        vectors = nn.functional.embedding(places, self.embed(list(numbers), own))
        return torch.where(places[..., None] > 0, vectors, usual)


def words_at(ids: list[int], family: Family) -> list[str]:
    """The word that each position is a part of, or nothing. A punctuation mark is a word of its own."""
    words: list[str] = []
    places = []
    for piece in ("" if index in family.control else family.pieces[index] for index in ids):
        if words and piece[:1].isalnum() and (words[-1][-1:].isalnum() or words[-1] == SPACE):
            words[-1] += piece
        else:
            words.append(piece)
        places.append(len(words) - 1)
    return [words[place] for place in places]


@lru_cache(1 << 17)
def ngrams(word: str, rows: int) -> tuple[int, ...]:
    spans = (
        word[start : start + size] for size in range(1, LONGEST_NGRAM + 1) for start in range(len(word) - size + 1)
    )
    return tuple(xxh32_intdigest(span.encode()) % rows for span in spans)
