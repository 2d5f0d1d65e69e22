"""A step back towards the base that gives up little of the lesson.

A layer's change D matters only through its outputs D x. The D' that keeps them on the lesson's inputs, and silences
them on old inputs, minimises E_new |(D' - D) x|^2 + c E_old |D' x|^2. With N and O the second moments of those inputs,

    D' = D N (N + c O)^-1

which is RegMean (Jin et al., ICLR 2023) between the adapted model and the base. Where the inputs are alike, and for
weights of other kinds, it is the plain step back D / (1 + c).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import nn

from polygraft.training.batching import by_length
from polygraft.training.checkpoints import on_disk
from polygraft.training.engine import Engine, Pass
from polygraft.training.examples import Examples

RIDGE = 0.02  # of the diagonal, for the directions that the samples barely reach
MOMENTS_AT_ONCE = 1 << 28  # numbers; more take further passes
Tensors = Mapping[str, torch.Tensor]


@dataclass
class Trimmer:
    engine: Engine
    changes: Tensors
    new: Examples
    old: Examples
    folder: Path

    @torch.no_grad()
    def trim(self, caution: float) -> None:
        """Set the weights to the trained ones, trimmed with c = `caution`."""
        trained, (new, old), device = self._trained, self._moments, self.engine.hardware.device
        for name, change in self.changes.items():
            if name in new:
                kept = trimmed(change.to(device), new[name].to(device), old[name].to(device), caution).cpu()
            else:
                kept = change / (1 + caution)
            self.engine.model.network.get_parameter(name).copy_(trained[name] - change + kept)

    @cached_property
    def _trained(self) -> Tensors:
        network = self.engine.model.network
        return on_disk({name: network.get_parameter(name) for name in self.changes}, self.folder / "trained.pt")

    @cached_property
    def _moments(self) -> tuple[Tensors, Tensors]:
        new: dict[str, torch.Tensor] = {}
        old: dict[str, torch.Tensor] = {}
        with self.engine.working():
            for number, layers in enumerate(self._layer_groups()):
                new |= on_disk(second_moments(self.engine, layers, self.new), self.folder / f"new-{number}.pt")
                old |= on_disk(second_moments(self.engine, layers, self.old), self.folder / f"old-{number}.pt")
        return new, old

    def _layer_groups(self) -> Iterator[dict[str, nn.Linear]]:
        model, group = self.engine.model, dict[str, nn.Linear]()
        for name, module in model.network.named_modules():
            if (
                isinstance(module, nn.Linear)
                and f"{name}.weight" in self.changes
                and module.weight is not model.head_weight
            ):
                group[f"{name}.weight"] = module
                if sum(layer.in_features**2 for layer in group.values()) >= MOMENTS_AT_ONCE:
                    yield group
                    group = {}
        if group:
            yield group


def trimmed(change: torch.Tensor, new: torch.Tensor, old: torch.Tensor, caution: float) -> torch.Tensor:
    both = new + caution * old
    ridge = torch.diag(RIDGE * both.diagonal() + 1e-6)
    return torch.linalg.solve(both + ridge, (new + ridge / (1 + caution)) @ change.T).T


def second_moments(engine: Engine, layers: Mapping[str, nn.Linear], examples: Examples) -> Tensors:
    """The mean of x x^T over each layer's inputs at real positions."""
    sums: dict[str, torch.Tensor] = {}
    counts = dict.fromkeys(layers, 0)
    in_encoder = set(engine.model.encoder.modules())
    forward: Pass

    def add(name: str, layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        reads_source = layer in in_encoder or inputs[0] is forward.source.states
        mask = forward.batch.padded("source" if reads_source else "target", 0)[1]
        rows = inputs[0][mask.to(forward.device)].float()
        with torch.autocast(forward.device.type, torch.bfloat16, enabled=engine.hardware.precision == "bf16"):
            sums[name] = (rows.T @ rows).float().add_(sums.get(name, 0))
        counts[name] += len(rows)

    hooks = [layer.register_forward_pre_hook(partial(add, name)) for name, layer in layers.items()]
    try:
        with torch.no_grad(), engine.hardware.autocast():
            for batch in by_length(examples, engine.area):
                forward = Pass(engine, batch)
                _ = forward.hidden
    finally:
        for hook in hooks:
            hook.remove()
    return {name: total.div_(counts[name]).cpu() for name, total in sums.items()}
