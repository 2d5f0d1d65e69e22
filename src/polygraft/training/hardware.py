"""The device, its best precision, and its free memory."""

import ctypes
import platform
from dataclasses import dataclass
from typing import Literal

import psutil
import torch
from accelerate import Accelerator

from polygraft.core.errors import InputError

Precision = Literal["fp32", "bf16", "fp16"]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    accelerator: Accelerator
    precision: Precision

    @classmethod
    def find(cls, *, allows_fp16: bool, precision: Precision | None = None) -> "Hardware":
        if precision == "fp16" and not allows_fp16:
            raise InputError("This model overflows in fp16. Set the precision to bf16 or fp32, or leave it out.")
        accelerator = Accelerator(cpu=not torch.accelerator.is_available())
        kind = accelerator.device.type
        if kind == "cpu":
            _keep_freed_memory()
        return cls(accelerator, precision or best_precision(kind, _has_bf16(kind), allows_fp16))

    @property
    def device(self) -> torch.device:
        return self.accelerator.device

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    def autocast(self) -> torch.autocast:
        enabled = self.precision != "fp32"
        return torch.autocast(self.device.type, self.dtype if enabled else None, enabled=enabled)

    def memory(self) -> int:
        """Bytes that a process may plan with. It is taken from the total, so that one machine gives one plan."""
        if self.device.type == "cuda":
            return int(0.9 * torch.cuda.get_device_properties(self.device).total_memory)
        return int(0.8 * psutil.virtual_memory().total)

    def __str__(self) -> str:
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {self.precision}"
        return f"{self.device.type.upper()}, {torch.get_num_threads()} threads, {self.precision}"


def best_precision(device: str, has_bf16: bool, allows_fp16: bool) -> Precision:
    if has_bf16:
        return "bf16"
    return "fp16" if device == "cuda" and allows_fp16 else "fp32"


def _has_bf16(device: str) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is several times slower than fp32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default each goes back to the kernel, and costs page faults at every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
