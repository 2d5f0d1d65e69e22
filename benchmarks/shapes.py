"""Checkpoints of NLLB's published shapes, with random weights and a tokenizer that gives sentences real lengths."""

import io
from pathlib import Path

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from polygraft.core.files import whole

SHAPES = {"600M": (1024, 4096, 12), "1.3B": (1024, 8192, 24), "3.3B": (2048, 8192, 24)}  # width, FFN width, depth
ROWS = 256206
PIECES = 16000  # learnt from two languages' text; the other rows are spare


def random_nllb(shape, texts, folder):
    if not folder.exists():
        with whole(folder) as scratch:
            scratch.mkdir()
            _tokenizer(texts, scratch)
            _network(*SHAPES[shape], scratch)
    return folder


def _tokenizer(texts, folder):
    written = io.BytesIO()
    options = {"model_type": "bpe", "vocab_size": PIECES, "hard_vocab_limit": False, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=written, **options)
    (folder / "sentencepiece.bpe.model").write_bytes(written.getvalue())
    tags = list(FAIRSEQ_LANGUAGE_CODES)
    transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=tags).save_pretrained(folder)


def _network(width, ffn, depth, folder: Path):
    sizes = {"layers": depth, "ffn_dim": ffn, "attention_heads": 16, "layerdrop": 0.0}
    both = {f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.M2M100Config(vocab_size=ROWS, d_model=width, **both)
    with torch.device("meta"):
        network = transformers.M2M100ForConditionalGeneration(config)
    torch.manual_seed(0)
    weights = {name: _initial(name, weight.shape) for name, weight in network.named_parameters()}
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    config.save_pretrained(folder)


def _initial(name, shape):
    if len(shape) > 1:
        return torch.empty(shape).normal_(std=0.02)
    return torch.ones(shape) if name.endswith("weight") else torch.zeros(shape)
