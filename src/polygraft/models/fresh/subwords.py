"""Learn a joint SentencePiece vocabulary, and give each language its own copies of the subwords if that is wanted."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from polygraft.core.errors import InputError
from polygraft.core.training import Vocabulary
from polygraft.models.fresh import volt

Texts = Mapping[str, Sequence[str]]  # by the language's tag
LONGEST_LINE = 1 << 16  # bytes


def learn(texts: Texts, vocabulary: Vocabulary) -> bytes:
    """A BPE model, as SentencePiece stores it."""
    lines, size = list(chain(*texts.values())), vocabulary.size
    if isinstance(size, str):
        size = volt.best_size(_pieces(_bpe(lines, volt.CANDIDATES)), lines)
    model = _bpe(lines, size)
    return _kept_apart(model, texts) if vocabulary.separate else model


def _bpe(lines: list[str], size: int) -> bytes:
    written = io.BytesIO()
    options: dict[str, Any] = {
        "character_coverage": 1.0,
        "hard_vocab_limit": False,
        "max_sentence_length": LONGEST_LINE,
    }
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=written,
            model_type="bpe",
            vocab_size=size,
            minloglevel=2,
            **options,
        )
    except RuntimeError as error:
        characters = len(set(chain(*lines)))
        raise InputError(
            f"Cannot learn a vocabulary of {size:,} from {characters:,} different characters. Raise its size."
        ) from error
    return written.getvalue()


def _pieces(model: bytes) -> list[str]:
    return [each.piece for each in ModelProto.FromString(model).pieces if each.type == each.NORMAL]


def _kept_apart(model: bytes, texts: Texts) -> bytes:
    """A subword's own row goes to the language that uses it most. No merge leads to a copy."""
    processor, proto = SentencePieceProcessor(model_proto=model), ModelProto.FromString(model)
    counts = {tag: Counter(chain(*processor.encode(list(lines), out_type=str))) for tag, lines in texts.items()}
    for piece in _pieces(model):
        users = sorted((tag for tag in counts if counts[tag][piece]), key=lambda tag: -counts[tag][piece])
        for tag in users[1:]:
            proto.pieces.add(piece=f"{piece}@{tag}", score=-len(proto.pieces))
    return proto.SerializeToString()
