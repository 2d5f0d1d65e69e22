"""A stage's state on disk, from which it goes on exactly as if it had not stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from polygraft.core.files import whole
from polygraft.training.monitor import History


@dataclass(frozen=True)
class Checkpoints:
    """`state.pt` names the weight files that it needs, and is replaced last, so the folder is always consistent."""

    folder: Path
    parameters: Mapping[str, nn.Parameter]
    stateful: Sequence[torch.optim.Optimizer | torch.GradScaler]

    def resume(self) -> History | None:
        if not (self.folder / "state.pt").exists():
            return None
        state = self._read("state.pt")
        history = History(**state["history"])
        if not history.finished:
            self._restore(history.step)
            for part, saved in zip(self.stateful, state["parts"], strict=True):
                if saved:  # a run that began without loss scaling may go on with it
                    part.load_state_dict(saved)
        return history

    def save(self, history: History) -> None:
        parts = [] if history.finished else [part.state_dict() for part in self.stateful]
        self._write(f"weights-{history.step}.pt", {name: value.detach() for name, value in self.parameters.items()})
        self._write("state.pt", {"history": asdict(history), "parts": parts})
        needed = {f"weights-{step}.pt" for step in (history.step, history.best_step)}
        for path in self.folder.glob("weights-*.pt"):
            if path.name not in needed:
                path.unlink()

    def restore_best(self, history: History) -> None:
        self._restore(history.best_step)

    @torch.no_grad()
    def _restore(self, step: int) -> None:
        for name, value in self._read(f"weights-{step}.pt").items():
            self.parameters[name].copy_(value)

    def _read(self, name: str) -> dict[str, Any]:
        return torch.load(self.folder / name, map_location="cpu", weights_only=True)

    def _write(self, name: str, content: dict[str, Any]) -> None:
        with whole(self.folder / name) as scratch, scratch.open("wb") as file:
            torch.save(content, file)


def on_disk(weights: Mapping[str, torch.Tensor], path: Path) -> dict[str, torch.Tensor]:
    """A copy that takes no memory until it is used."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        torch.save({name: weight.detach() for name, weight in weights.items()}, file)
    return torch.load(path, mmap=True, weights_only=True)
