"""From the name that a user gives to a folder, a family or a whole model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import errors as hub_errors
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from polygraft.core.errors import InputError
from polygraft.models import checkpoint
from polygraft.models.families import Family
from polygraft.models.families.m2m100 import M2M100
from polygraft.models.families.marian import Marian
from polygraft.models.families.mbart50 import MBart50
from polygraft.models.families.nllb import Nllb
from polygraft.models.families.t5 import T5, Madlad
from polygraft.models.families.trained import TAGS, Trained
from polygraft.models.model import Model
from polygraft.models.quiet import quiet

log = logging.getLogger("polygraft")

# The model type alone cannot tell NLLB from M2M-100, or mBART-50 from mBART-25.
FAMILIES: dict[tuple[str, str], type[Family]] = {
    ("m2m_100", "NllbTokenizer"): Nllb,
    ("m2m_100", "M2M100Tokenizer"): M2M100,
    ("mbart", "MBart50Tokenizer"): MBart50,
    ("marian", "MarianTokenizer"): Marian,
    ("t5", "T5Tokenizer"): T5,
}
SUPPORTED = "Polygraft works with NLLB, M2M-100, mBART-50, Marian (OPUS-MT), T5, FLAN-T5 and MADLAD."


def locate(name: str | Path, *, weights: bool = True) -> Path:
    """The checkpoint folder of a hub name, a folder or an earlier run. Downloads what is missing."""
    path = Path(name).expanduser()
    is_hub_name = not (path.exists() or _looks_like_path(str(name)))
    folder = _download(str(name), weights) if is_hub_name else _checkpoint_in(path)
    if not (folder / "config.json").is_file():
        raise InputError(
            f"'{name}' has no config.json. Name a transformers checkpoint, or the --out of a finished run."
        )
    if weights and not checkpoint.weight_files(folder):
        raise InputError(f"'{name}' has no weights. It needs model.safetensors or pytorch_model.bin.")
    return folder


def load_family(name: str | Path) -> Family:
    """A model's tokenizer and conventions, without its weights."""
    return _family_in(locate(name, weights=False), str(name))


def load(name: str | Path, dtype: torch.dtype = torch.float32) -> Model:
    """The model on the CPU, in evaluation mode and with nothing trainable."""
    family, folder = load_family(name), locate(name)
    with _reading("weights", str(name)):
        network, account = AutoModelForSeq2SeqLM.from_pretrained(
            folder, dtype=dtype, weights_only=True, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(account["missing_keys"]):
        raise InputError(f"'{name}' lacks {len(missing)} weights, such as {missing[0]}. Merge any adapter into it.")
    family.prepare(network)
    model = Model(network.eval().requires_grad_(False), family, str(name), folder)
    if not torch.equal(model.encoder.embed_tokens.weight, model.decoder.embed_tokens.weight):
        raise InputError(f"'{name}' has different encoder and decoder embeddings. Use a model that shares them.")
    return model


def read_tokenizer(folder: Path, config: Any) -> Any:
    with quiet():
        return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)


def _family_in(folder: Path, name: str) -> Family:
    with _reading("configuration", name):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.model_type not in {model_type for model_type, _ in FAMILIES}:
        raise InputError(f"'{name}' is a {config.model_type} model. {SUPPORTED}")
    if not getattr(config, "share_encoder_decoder_embeddings", True):
        raise InputError(f"'{name}' has separate source and target vocabularies. Use a model that shares one.")
    with _reading("tokenizer", name):
        files = checkpoint.tokenizer_files(folder)
        if not any(file == "tokenizer.json" or file.endswith((".model", ".spm")) for file in files):
            raise InputError(f"'{name}' has no tokenizer. Copy its files there from the model that it was made from.")
        tokenizer = read_tokenizer(folder, config)
    kind = FAMILIES.get((config.model_type, type(tokenizer).__name__))
    if kind is None:
        raise InputError(f"'{name}' is a {config.model_type} model with a {type(tokenizer).__name__}. {SUPPORTED}")
    if kind is T5 and tokenizer.convert_tokens_to_ids("<2en>") not in (None, tokenizer.unk_token_id):
        kind = Madlad
    if kind is Nllb and hasattr(config, TAGS):
        kind = Trained
    family = kind(tokenizer, config, files, checkpoint.card(folder))
    if (needed := max(family.ids.values()) + 1) > config.vocab_size:
        raise InputError(
            f"The tokenizer of '{name}' has {needed} tokens, but the model has {config.vocab_size} rows. "
            "Use the tokenizer that the model was trained with."
        )
    return family


@contextmanager
def _reading(part: str, name: str) -> Iterator[None]:
    """A damaged file can raise nearly anything, in any of several parsers."""
    try:
        with quiet():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read the {part} of '{name}' ({_reason(error)}). If the files are damaged, copy or download "
            "them again. Code that comes with a checkpoint is never run."
        ) from error


def _looks_like_path(name: str) -> bool:
    owner, slash, rest = name.partition("/")
    return owner.startswith((".", "~")) or "/" in rest or "\\" in name or bool(slash and not (owner and rest))


def _checkpoint_in(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"There is no model folder at '{path}'. Name a checkpoint folder, a run or a hub model.")
    if (path / "plugin").is_dir() and not (path / "model").is_dir():
        raise InputError(f"'{path}' holds a plug-in, not a whole model. Adapt again without keeping it as a plug-in.")
    return path / "model" if (path / "model" / "config.json").is_file() else path


@cache
def _download(name: str, weights: bool) -> Path:
    if not weights:
        return _fetch(name, list(checkpoint.SMALL_FILES))
    folder = _download(name, False)
    if not checkpoint.weight_files(folder):
        log.info("Downloading the weights of %s", name)
    for stem, suffix in checkpoint.WEIGHT_FORMATS:
        _fetch(name, [*checkpoint.weight_patterns(stem, suffix), f"{stem}.{suffix}.index.json"], folder.name)
        if any(file.suffix == f".{suffix}" for file in checkpoint.weight_files(folder)):
            break
    return folder


def _fetch(name: str, patterns: list[str], revision: str | None = None) -> Path:
    try:
        with quiet():
            return Path(str(snapshot_download(name, revision=revision, allow_patterns=patterns)))
    except hub_errors.GatedRepoError as error:
        raise InputError(f"'{name}' is gated. Accept its terms on its hub page, then run: hf auth login") from error
    except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError) as error:
        raise InputError(
            f"'{name}' is neither a folder nor a model on the hub. Check the spelling; "
            "for a private model, run: hf auth login"
        ) from error
    except Exception as error:  # the client, its transport and the disk each have their own
        raise InputError(
            f"'{name}' is not a folder, and the hub did not deliver it ({_reason(error)}). Check the spelling and "
            "the network, or download the model elsewhere and name its folder."
        ) from error


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
