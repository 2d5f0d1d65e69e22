"""Passes without gradients: storing a teacher's predictions, and measuring a model against examples."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import torch

from polygraft.core.progress import progress
from polygraft.training.batching import by_length
from polygraft.training.engine import Engine, Pass
from polygraft.training.examples import Examples
from polygraft.training.losses import token_losses

TOP = 16  # tokens stored a position; the others count as one
ROWS_AT_ONCE = 20_000


def taught(engine: Engine, examples: Examples, *, trust: float = 1.0, through: str = "source") -> Iterator[Examples]:
    """The examples, with the engine's present predictions as the thing to learn. No teacher then runs in training.

    The teacher reads the column `through`. `trust` is its share of each prediction; the rest goes to the real label.
    """
    with progress("Storing the teacher's predictions", len(examples)) as advance:
        for start in range(0, len(examples), ROWS_AT_ONCE):
            part = examples.table.slice(start, ROWS_AT_ONCE)
            read = Examples(pa.table({"source": part[through], "target": part["target"]}))
            ids, probs = [np.empty(0)] * len(read), [np.empty(0)] * len(read)
            for forward in passes(engine, read):
                top_ids, top_probs = _likeliest(forward, trust)
                rows = zip(forward.batch.indices, _by_row(forward, top_ids), _by_row(forward, top_probs), strict=True)
                for index, row_ids, row_probs in rows:
                    ids[index], probs[index] = row_ids.ravel(), row_probs.ravel()
                advance(len(forward.batch.indices))
            plain = Examples(part.select(["source", "target"]))
            yield plain.with_column("ids", ids).with_column("probs", probs, pa.list_(pa.float32()))


def sentence_losses(
    engine: Engine, examples: Examples, per_token: Callable[[Pass], torch.Tensor]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's summed loss, and the number of tokens that it is summed over."""
    sums, counts = np.zeros(len(examples)), np.zeros(len(examples))
    for forward in passes(engine, examples):
        rows = _by_row(forward, per_token(forward))
        sums[forward.batch.indices] = [row.sum() for row in rows]
        counts[forward.batch.indices] = [len(row) for row in rows]
    return sums, counts


def mean_loss(engine: Engine, examples: Examples) -> float:
    sums, counts = sentence_losses(engine, examples, token_losses)
    return float(sums.sum() / counts.sum())


def passes(engine: Engine, examples: Examples) -> Iterator[Pass]:
    with torch.no_grad(), engine.hardware.autocast():
        for batch in by_length(examples, engine.area):
            yield Pass(engine, batch)


def _likeliest(forward: Pass, trust: float) -> tuple[torch.Tensor, torch.Tensor]:
    """The label first, then the likeliest other tokens: ids and probabilities, both [positions, TOP]."""
    ids, probs = [], []
    for rows, log_probs in forward.distributions():
        labels = forward.labels[rows, None]
        of_label = log_probs.gather(1, labels).exp()
        other_log_probs, others = log_probs.scatter_(1, labels, -torch.inf).topk(TOP - 1)
        ids.append(torch.cat([labels, others], dim=1))
        probs.append(torch.cat([trust * of_label + 1 - trust, trust * other_log_probs.exp()], dim=1))
    return torch.cat(ids).int(), torch.cat(probs)


def _by_row(forward: Pass, values: torch.Tensor) -> list[np.ndarray]:
    return np.split(values.cpu().numpy(), forward.predicted.sum(1).cumsum(0)[:-1].tolist())
