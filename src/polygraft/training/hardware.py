"""The device, its best precision, and its memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import torch

from polygraft import team
from polygraft.core.errors import InputError
from polygraft.training import host

Precision = Literal["fp32", "bf16", "fp16"]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
GIB = 2**30


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision
    memory: int  # bytes that a process may plan with; taken from the total, so that one machine gives one plan

    @classmethod
    def find(cls, *, allows_fp16: bool, precision: Precision | None = None, gib: float | None = None) -> "Hardware":
        if precision == "fp16" and not allows_fp16:
            raise InputError("This model overflows in fp16. Set the precision to bf16 or fp32, or leave it out.")
        device = team.join()
        if device.type == "cpu":
            host.tune_allocation()
        precision = precision or best_precision(device.type, _has_bf16(device.type), allows_fp16)
        return cls(device, precision, min(team.gathered(int(gib * GIB) if gib else _memory(device))))

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    def autocast(self) -> torch.autocast:
        enabled = self.precision != "fp32"
        return torch.autocast(self.device.type, self.dtype if enabled else None, enabled=enabled)

    @contextmanager
    def watching_memory(self) -> Iterator[list[int]]:
        """Yields a list whose one item will be the most bytes that were in use."""
        on_card = self.device.type == "cuda"
        with host.watching_memory() as peak:
            if on_card:
                torch.cuda.reset_peak_memory_stats(self.device)
            yield peak
        if on_card:
            peak[0] = torch.cuda.max_memory_allocated(self.device)

    def __str__(self) -> str:
        processes = f"{team.size()} processes, each " * (team.size() > 1)
        if self.device.type == "cuda":
            return f"{processes}{torch.cuda.get_device_name(self.device)}, {self.precision}"
        return f"{processes}{self.device.type.upper()}, {torch.get_num_threads()} threads, {self.precision}"


def best_precision(device: str, has_bf16: bool, allows_fp16: bool) -> Precision:
    if has_bf16:
        return "bf16"
    return "fp16" if device == "cuda" and allows_fp16 else "fp32"


def _has_bf16(device: str) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is several times slower than fp32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _memory(device: torch.device) -> int:
    if device.type == "cuda":
        return int(0.9 * torch.cuda.get_device_properties(device).total_memory)
    return int(0.8 * host.total_memory() / int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
