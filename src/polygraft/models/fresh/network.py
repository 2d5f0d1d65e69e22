"""Write a checkpoint of NLLB's classes with random weights."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import M2M100Config, M2M100ForConditionalGeneration, NllbTokenizer

from polygraft.core.errors import InputError
from polygraft.core.training import Network, TrainingRecipe
from polygraft.models.families.base import STACKS
from polygraft.models.families.trained import SEPARATE, TAGS
from polygraft.models.quiet import quiet

POSITIONS = 1024
INITIAL_SIZE = 0.57  # of a weight, times the square root of the width


def heads_of(network: Network) -> int:
    heads = network.heads or max(4, network.width // 64)
    if network.width % heads or network.width % 2:
        raise InputError(f"A width of {network.width} has to be even and to divide among {heads} heads. Change either.")
    return heads


def write_fresh(folder: Path, recipe: TrainingRecipe, subwords: bytes, tags: Sequence[str]) -> None:
    folder.mkdir()
    (source := folder / "sentencepiece.bpe.model").write_bytes(subwords)
    with quiet(), torch.random.fork_rng([]):
        tokenizer = NllbTokenizer.from_pretrained(folder, extra_special_tokens=list(tags), src_lang=tags[0])
        tokenizer.save_pretrained(folder)
        source.unlink()
        torch.manual_seed(recipe.seed)
        M2M100ForConditionalGeneration(_config(recipe, len(tokenizer))).save_pretrained(folder)


def _config(recipe: TrainingRecipe, rows: int) -> M2M100Config:
    network = recipe.network
    sizes = {"ffn_dim": network.ffn or 4 * network.width, "attention_heads": heads_of(network), "layerdrop": 0.0}
    return M2M100Config(
        vocab_size=rows,
        d_model=network.width,
        encoder_layers=network.layers,
        decoder_layers=network.decoder_layers or network.layers,
        dropout=network.dropout,
        attention_dropout=0.0,
        max_position_embeddings=POSITIONS,
        init_std=INITIAL_SIZE * network.width**-0.5,
        **{f"{stack}_{name}": size for stack in STACKS for name, size in sizes.items()},
        **{TAGS: recipe.tags, SEPARATE: recipe.vocabulary.separate},
    )
