"""Append pieces to the subword model itself. An added token would not do: it splits the text, and gains a space."""

import base64
import json
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from tokenizers import Tokenizer

from polygraft.models.checkpoint import as_json
from polygraft.models.growth.merges import Merge

# A Unigram piece outscores its two parts by so little that it wins only where they stood side by side.
MARGIN = 0.002


class Editor(ABC):
    """One subword model, open for additions."""

    def __init__(self, scores: dict[str, float], is_unigram: bool) -> None:
        self.scores, self.is_unigram = scores, is_unigram
        self.lowest = min(scores.values())
        self.added: list[str] = []

    def add_characters(self, characters: Iterable[str]) -> None:
        for character in characters:
            if character not in self.scores:
                self._add(character, self.lowest)

    def add_merges(self, merges: list[Merge]) -> None:
        """The earlier a merge, the more it counts, but every merge of the base comes first."""
        for rank, (left, right) in enumerate(merges):
            parts = self.scores.get(left, self.lowest) + self.scores.get(right, self.lowest)
            score = parts + MARGIN * (2 - rank / len(merges)) if self.is_unigram else self.lowest - 1 - rank
            self._add(left + right, score, (left, right))

    def _add(self, piece: str, score: float, merge: Merge | None = None) -> None:
        self.scores[piece] = score
        self.added.append(piece)
        self._append(piece, score, merge)

    @abstractmethod
    def _append(self, piece: str, score: float, merge: Merge | None) -> None: ...

    @abstractmethod
    def keep_unfolded(self, characters: Iterable[str]) -> None:
        """Stop the normaliser from replacing these characters."""

    @abstractmethod
    def split(self, texts: list[str]) -> list[list[str]]:
        """The pieces of each text, by the model as it is now."""

    @abstractmethod
    def content(self) -> bytes: ...


class JsonEditor(Editor):
    """A tokenizer.json, in which a new piece takes the next id."""

    def __init__(self, content: bytes, unk: int) -> None:
        self.layout = json.loads(content)
        self.model = model = self.layout["model"]
        is_unigram = model["type"] == "Unigram"
        super().__init__(dict(model["vocab"]) if is_unigram else dict.fromkeys(model["vocab"], 0.0), is_unigram)
        if is_unigram:
            model["unk_id"] = unk
        # Added tokens are numbered after the model's own, so they would move unless they become part of it.
        for token in sorted(self.layout["added_tokens"], key=lambda token: token["id"]):
            if token["content"] not in self.scores:
                self._append(token["content"], 0.0, None)

    def _append(self, piece: str, score: float, merge: Merge | None) -> None:
        if self.is_unigram:
            self.model["vocab"].append([piece, score])
        else:
            self.model["vocab"][piece] = len(self.model["vocab"])
            self.model["merges"] += [list(merge)] if merge else []

    def keep_unfolded(self, characters: Iterable[str]) -> None:
        normalizer: dict[str, Any] = self.layout["normalizer"] or {}
        for step in normalizer.get("normalizers", [normalizer]):
            if rules := step.get("precompiled_charsmap"):
                step["precompiled_charsmap"] = base64.b64encode(_without(base64.b64decode(rules), characters)).decode()

    def split(self, texts: list[str]) -> list[list[str]]:
        encodings = Tokenizer.from_str(json.dumps(self.layout)).encode_batch(texts, add_special_tokens=False)
        return [encoding.tokens for encoding in encodings]

    def content(self) -> bytes:
        return as_json(self.layout)


class SentencePieceEditor(Editor):
    def __init__(self, content: bytes) -> None:
        self.model = ModelProto.FromString(content)
        scores = {piece.piece: piece.score for piece in self.model.pieces}
        trained = self.model.trainer_spec
        super().__init__(scores, trained.model_type == trained.UNIGRAM)

    def _append(self, piece: str, score: float, merge: Merge | None) -> None:
        self.model.pieces.add(piece=piece, score=score)

    def keep_unfolded(self, characters: Iterable[str]) -> None:
        if rules := self.model.normalizer_spec.precompiled_charsmap:
            self.model.normalizer_spec.precompiled_charsmap = _without(rules, characters)

    def split(self, texts: list[str]) -> list[list[str]]:
        return SentencePieceProcessor(model_proto=self.content()).encode(texts, out_type=str)

    def content(self) -> bytes:
        return self.model.SerializeToString()


def _without(rules: bytes, characters: Iterable[str]) -> bytes:
    """SentencePiece's compiled normalisation rules, less those for some single characters.

    The rules are a length and a darts-clone trie over UTF-8 bytes. Bit 8 of a node says that a rule ends there.
    """
    [size] = struct.unpack_from("<I", rules)
    nodes = list(struct.unpack_from(f"<{size // 4}I", rules, 4))
    for character in characters:
        if (place := _find(nodes, character.encode())) is not None:
            nodes[place] &= ~(1 << 8)
    return rules[:4] + struct.pack(f"<{len(nodes)}I", *nodes) + rules[4 + size :]


def _find(nodes: list[int], key: bytes) -> int | None:
    place = 0
    for byte in key:
        offset = (nodes[place] >> 10) << ((nodes[place] & (1 << 9)) >> 6)
        place ^= offset ^ byte
        if nodes[place] & ((1 << 31) | 0xFF) != byte:
            return None
    return place
