"""A stage's state on disk, from which it goes on exactly as if it had not stopped."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import nn

from polygraft import team
from polygraft.core import files
from polygraft.core.errors import InputError, is_out_of_memory
from polygraft.training.monitor import History
from polygraft.training.placing import is_shard, placed_like, whole


@dataclass(frozen=True)
class Checkpoints:
    """`state.pt` names the weight files that it needs, and is replaced last, so the folder is always consistent.

    Tensors are stored whole, so that any number of processes can go on from them.
    """

    folder: Path
    parameters: Mapping[str, nn.Parameter]
    optimizer: torch.optim.Optimizer
    scaler: torch.GradScaler

    def resume(self) -> History | None:
        if not team.agreed((self.folder / "state.pt").exists()):
            return None
        state = self._read("state.pt")
        history = History(**state["history"])
        if not history.finished:
            self._restore(history.step)
            for name, moments in state["moments"].items():
                parameter = self.parameters[name]
                self.optimizer.state[parameter] = {
                    key: placed_like(parameter, value.to(parameter.device)) for key, value in moments.items()
                }
            if state["scaler"]:  # a run that began without loss scaling may go on with it
                self.scaler.load_state_dict(state["scaler"])
        return history

    def save(self, history: History) -> None:
        unfinished = {} if history.finished else self.parameters
        moments = {name: _gathered(self.optimizer.state[parameter]) for name, parameter in unfinished.items()}
        state = {"history": asdict(history), "moments": moments, "scaler": self.scaler.state_dict()}
        team.once(self._replace, history, _gathered(self.parameters), state)

    def restore_best(self, history: History) -> None:
        self._restore(history.best_step)

    def _replace(self, history: History, weights: dict[str, torch.Tensor], state: dict[str, Any]) -> None:
        _write(self.folder / f"weights-{history.step}.pt", weights)
        _write(self.folder / "state.pt", state)
        needed = {f"weights-{step}.pt" for step in (history.step, history.best_step)}
        for path in self.folder.glob("weights-*.pt"):
            if path.name not in needed:
                path.unlink()

    @torch.no_grad()
    def _restore(self, step: int) -> None:
        for name, value in self._read(f"weights-{step}.pt", mmap=True).items():
            self.parameters[name].copy_(placed_like(self.parameters[name], value))

    def _read(self, name: str, mmap: bool = False) -> dict[str, Any]:
        try:
            return torch.load(self.folder / name, map_location="cpu", weights_only=True, mmap=mmap)
        except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"The checkpoint '{self.folder / name}' is missing or damaged. Copy it again, or remove its folder, "
                "and that stage begins anew."
            ) from error


def remembered(path: Path, compute: Callable[[], dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    """Tensors that a resumed run does not compute again, on the CPU."""
    if not team.agreed(path.exists()):
        team.once(_write, path, compute())
    return torch.load(path, map_location="cpu", weights_only=True)


def on_disk(weights: Mapping[str, torch.Tensor], path: Path) -> dict[str, torch.Tensor]:
    """A copy that takes no memory until it is used."""
    team.once(_write, path, {name: weight.detach() for name, weight in weights.items()})
    return torch.load(path, mmap=True, weights_only=True)


def _gathered(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Every process helps to join the shards, and the first keeps the result."""
    joined = ((name, whole(each.detach()).cpu() if is_shard(each) else each.detach()) for name, each in tensors.items())
    return {name: tensor for name, tensor in joined if team.leads()}


def _write(path: Path, content: dict[str, Any]) -> None:
    with files.whole(path) as scratch, scratch.open("wb") as file:
        torch.save(content, file)
