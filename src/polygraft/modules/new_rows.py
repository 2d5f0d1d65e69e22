"""Train the embedding rows of new tokens, with no gradient or optimizer state for the rest of the table."""

from functools import partial

import torch
from torch import nn
from torch.nn import functional

from polygraft.models.model import Model


class NewRows(nn.Module):
    """Each change has one more row, which is added to all the others.

    It learns when any new token is in place at all. The layers would have to otherwise, and trimming would undo that.
    """

    NAME = "new_rows"
    rows: torch.Tensor
    slots: torch.Tensor

    def __init__(self, model: Model, rows: list[int]) -> None:
        super().__init__()
        tables = model.embeddings()
        self.changes = nn.ParameterList(torch.zeros(len(rows) + 1, table.shape[1]) for table in tables)
        self.register_buffer("rows", torch.tensor(rows), persistent=False)
        slots = torch.full((len(tables[0]),), -1).index_copy_(0, self.rows, torch.arange(len(rows)))
        self.register_buffer("slots", slots, persistent=False)
        change_of = dict(zip(tables, self.changes, strict=True))
        self._hooks = [
            module.register_forward_hook(partial(self._add_change, change_of[module.weight]))
            for module in {model.encoder.embed_tokens, model.decoder.embed_tokens}
        ]
        model.network.add_module(self.NAME, self)

    @property
    def of_head(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows' ids, and what to add to them in the output layer."""
        return self.rows, _summed(self.changes[-1])

    @torch.no_grad()
    def fold(self, model: Model) -> None:
        for table, change in zip(model.embeddings(), self.changes, strict=True):
            table[self.rows] += _summed(change)
        for hook in self._hooks:
            hook.remove()
        delattr(model.network, self.NAME)

    def _add_change(
        self, change: torch.Tensor, module: nn.Module, inputs: tuple[torch.Tensor, ...], output: torch.Tensor
    ) -> torch.Tensor:
        slots = self.slots[inputs[0]]
        added = functional.embedding(slots.clamp_min(0), _summed(change)) * (slots >= 0)[..., None]
        return output + added * getattr(module, "embed_scale", 1.0)


def _summed(change: torch.Tensor) -> torch.Tensor:
    return change[:-1] + change[-1]
