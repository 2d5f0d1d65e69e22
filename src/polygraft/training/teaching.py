"""Passes without gradients: storing a teacher's predictions, and measuring a model against examples."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import torch

from polygraft import team
from polygraft.core.progress import progress
from polygraft.training.batching import by_length
from polygraft.training.engine import Engine, Pass
from polygraft.training.examples import Examples
from polygraft.training.head import likeliest, picked
from polygraft.training.losses import token_losses

TOP = 16  # tokens stored a position; the others count as one


def taught(engine: Engine, examples: Examples, *, trust: float = 1.0, through: str = "source") -> Iterator[Examples]:
    """The examples, with the engine's present predictions as the thing to learn. No teacher then runs in training.

    The teacher reads the column `through`. `trust` is its share of each prediction; the rest goes to the real label.
    Nothing is computed until the one result is asked for, which `Examples.store` does only if it lacks it.
    """
    with progress("Storing the teacher's predictions", len(examples)) as advance:

        def predict(forward: Pass) -> tuple[torch.Tensor, torch.Tensor]:
            advance(len(forward.batch.indices) * team.size())
            return _likeliest(forward, trust)

        table = examples.table
        rows = by_row(engine, Examples(pa.table({"source": table[through], "target": table["target"]})), predict)
    ids, probs = ([row[column].ravel() for row in rows] for column in (0, 1))
    plain = Examples(table.select(["source", "target"]))
    yield plain.with_column("ids", ids).with_column("probs", probs, pa.list_(pa.float32()))


def sentence_losses(
    engine: Engine, parts: Sequence[Examples], per_token: Callable[[Pass], torch.Tensor]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's summed loss, and the number of tokens that it is summed over.

    The parts share batches, unless the model has to be told the direction of each.
    """
    parts = parts if engine.model.router else [Examples.join(parts)]
    rows = [row for part in parts for row in by_row(engine, part, lambda forward: (per_token(forward),))]
    return np.array([row.sum() for (row,) in rows], dtype=float), np.array([len(row) for (row,) in rows], dtype=float)


def mean_loss(engine: Engine, *parts: Examples) -> float:
    sums, counts = sentence_losses(engine, parts, token_losses)
    return float(sums.sum() / counts.sum())


def by_row(
    engine: Engine, examples: Examples, compute: Callable[[Pass], tuple[torch.Tensor, ...]]
) -> list[tuple[np.ndarray, ...]]:
    """Each example's part of the tensors that `compute` gives for all predicted positions of a batch."""
    found: dict[int, tuple[np.ndarray, ...]] = {}
    batches = list(by_length(examples, engine.area))
    batches += batches[-1:] * (-len(batches) % team.size())  # sharded layers need every process in every pass
    with torch.no_grad(), engine.hardware.autocast():
        for batch in batches[team.rank() :: team.size()]:
            forward = Pass(engine, batch)
            ends = forward.predicted.sum(1).cumsum(0)[:-1].tolist()
            columns = (np.split(values.cpu().numpy(), ends) for values in compute(forward))
            found |= dict(zip(batch.indices.tolist(), zip(*columns, strict=True), strict=True))
    found = {index: row for part in team.gathered(found) for index, row in part.items()}
    return [found[index] for index in range(len(examples))]


def _likeliest(forward: Pass, trust: float) -> tuple[torch.Tensor, torch.Tensor]:
    """The label first, then the likeliest other tokens: ids and probabilities, both [positions, TOP]."""
    ids, probs = [], []
    for rows, logits in forward.logits():
        labels = forward.labels[rows, None]
        of_label = logits.gather(1, labels)
        ids.append(torch.cat([labels, likeliest(logits.scatter_(1, labels, -torch.inf), TOP - 1)], dim=1))
        probs.append(trust * picked(logits.scatter_(1, labels, of_label), ids[-1]).exp())
        probs[-1][:, 0] += 1 - trust
    return torch.cat(ids).int(), torch.cat(probs)
