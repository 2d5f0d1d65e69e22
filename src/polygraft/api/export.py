"""`polygraft export` as a function."""

from pathlib import Path

from polygraft.core.errors import InputError
from polygraft.models.export import Export, to_ctranslate2


def export(model: str | Path, *, to: str = "ctranslate2", out: str | Path, quantization: str = "float32") -> Export:
    """Convert a run, a checkpoint folder or a hub model into the new folder `out`, with its tokenizer.

    The result's scores are compared with the checkpoint's, and nothing is written if they disagree.
    `quantization` is float32, float16, bfloat16 or int8.
    """
    if to != "ctranslate2":
        raise InputError(f"Cannot export to '{to}'. The format on offer is ctranslate2.")
    return to_ctranslate2(model, Path(out).expanduser(), quantization)
