"""Plain text to ids, straight through a subword model: no tags, no truncation, no hidden language state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

SPACE = "▁"


@dataclass
class JsonSubwords:
    """A BPE or Unigram model of the tokenizers library."""

    file: ClassVar[str] = "tokenizer.json"
    backend: Tokenizer

    def encode(self, texts: list[str]) -> list[list[int]]:
        # transformers changes these three settings on every call of the tokenizer that shares this backend.
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = True
        return [encoding.ids for encoding in self.backend.encode_batch_fast(texts, add_special_tokens=False)]

    def normalize(self, text: str) -> str:
        return self.backend.normalizer.normalize_str(text) if self.backend.normalizer else text


@dataclass
class SentencePieceSubwords:
    """A SentencePiece model whose pieces take their ids from a separate table."""

    file: str
    processor: SentencePieceProcessor
    ids: Mapping[str, int]
    unk: int

    def encode(self, texts: list[str]) -> list[list[int]]:
        rows = self.processor.encode(texts, out_type=str)
        return [[self.ids.get(piece, self.unk) for piece in pieces] for pieces in rows]

    def normalize(self, text: str) -> str:
        return self.processor.normalize(text).replace(SPACE, " ")


Subwords = JsonSubwords | SentencePieceSubwords
