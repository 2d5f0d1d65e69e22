"""Main memory: how much there is, and keeping down what a process holds of it."""

import ctypes
import mmap
import os
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import psutil
import torch

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, MADV_PAGEOUT = -1, -3, 21
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
WORTH_RELEASING = 1 << 22  # bytes


def total_memory() -> int:
    limits = (path.read_text().strip() for path in CONTAINER_LIMITS if path.is_file())
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


@contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Keeps the most resident bytes seen, twenty times a second, as the one item of the list that it yields."""
    process, done = psutil.Process(), Event()
    peak = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.05):
            peak[0] = max(peak[0], process.memory_info().rss)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield peak
        finally:
            done.set()


def tune_allocation() -> None:
    """Batches of ever new shapes cost page faults at every step, and break the heap into pieces."""
    # oneDNN would keep a kernel for each of a thousand shapes, and each pins the free memory around it.
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "96")
    if GLIBC:  # reuse large blocks, which would go back to the kernel
        GLIBC.mallopt(M_MMAP_THRESHOLD, 256 << 20)
        GLIBC.mallopt(M_TRIM_THRESHOLD, 1 << 30)


def release_free_memory() -> None:
    if GLIBC:
        GLIBC.malloc_trim(0)


def page_out(weight: torch.Tensor) -> None:
    """Say that a weight is not needed for now. One that is mapped from its checkpoint then takes no memory."""
    if GLIBC and weight.device.type == "cpu" and weight.nbytes >= WORTH_RELEASING:
        start = weight.data_ptr() - weight.data_ptr() % mmap.PAGESIZE
        GLIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(weight.nbytes), MADV_PAGEOUT)
