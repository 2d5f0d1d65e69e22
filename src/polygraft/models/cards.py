"""What a graphics card offers for decoding."""

import ctypes
import sys
from functools import cache

import ctranslate2
import torch

from polygraft.models.families import Family

CUBLAS = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
USUAL_TOKENS = 8192  # of the sources in a batch, times beams
CACHE_SHARE = 0.25  # of a card, for the keys and values of a batch

if torch.cuda.is_available():  # cuDNN plans its attention anew for each shape, and every batch has another
    torch.backends.cuda.enable_cudnn_sdp(False)


def current() -> torch.device | None:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else None


@cache
def suits_ctranslate2() -> bool:
    """Its wheels need CUDA 12's cuBLAS, which a PyTorch built for another version of CUDA does not bring."""
    try:
        return bool(current() and ctranslate2.get_cuda_device_count() and ctypes.CDLL(CUBLAS))
    except OSError:
        return False


def batch_tokens(family: Family, device: torch.device) -> int:
    """A card spends as long on a small batch as on a large one."""
    if device.type != "cuda":
        return USUAL_TOKENS
    a_token = 3 * 2 * 4 * family.config.num_hidden_layers * family.config.hidden_size  # it, and two that are written
    room = CACHE_SHARE * torch.cuda.get_device_properties(device).total_memory
    return int(min(max(room / a_token, USUAL_TOKENS / 4), 8 * USUAL_TOKENS))
