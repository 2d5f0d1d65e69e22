"""Several processes under torchrun. All run the same code on the same batches, and only the first writes files.

Each function here must be reached by every process. In a lone process, they all come to next to nothing.
"""

import logging
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from torch import distributed
from torch.distributed.nn import all_reduce
from torch.nn import functional

from polygraft.core.progress import log

Item = TypeVar("Item")
Result = TypeVar("Result")
LONGEST_WAIT = timedelta(hours=6)  # the first process saves and converts a model while the others wait


def join() -> torch.device:
    """Meet the other processes, if a launcher has started any, and return this one's device."""
    launched = {"timeout": LONGEST_WAIT} if "LOCAL_RANK" in os.environ else {}
    device = PartialState(cpu=not torch.accelerator.is_available(), **launched).device
    if not leads():
        log.setLevel(logging.ERROR)
    return torch.device("cpu") if device.type == "cpu" else device


def size() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if size() > 1 else 0


def leads() -> bool:
    return rank() == 0


def gathered(value: Item) -> list[Item]:
    """Each process's value, in order."""
    values: list[Any] = [value] * size()
    if size() > 1:
        distributed.all_gather_object(values, value)
    return values


def agreed(value: Item) -> Item:
    """The first process's value, for decisions that rest on a clock or a file."""
    return gathered(value)[0]


def wait() -> None:
    """Until every process has come this far."""
    gathered(None)


def once(work: Callable[..., object], *arguments: Any) -> None:
    """The first process does the work while the others wait. If it fails, they all do."""
    failure = None
    try:
        if leads():
            work(*arguments)
    except Exception as error:
        failure = error
    if found := agreed(failure):
        raise found


def divided(work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]) -> list[Result]:
    """`work(items)`, with each process doing its part."""
    parts = gathered(work(items[rank() :: size()]))
    return [parts[index % len(parts)][index // len(parts)] for index in range(len(items))]


def add_up(tensors: Sequence[torch.Tensor]) -> None:
    """Replace each tensor by its sum over the processes."""
    if size() > 1:
        for pending in [distributed.all_reduce(tensor, async_op=True) for tensor in tensors]:
            pending.wait()


def concatenated(rows: torch.Tensor) -> torch.Tensor:
    """The rows of all processes in one matrix, through which gradients flow back to each."""
    if size() == 1:
        return rows
    counts = gathered(len(rows))
    return all_reduce(functional.pad(rows, (0, 0, sum(counts[: rank()]), sum(counts[rank() + 1 :]))))
