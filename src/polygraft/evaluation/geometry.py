"""Where the encoder puts the same sentences in different languages."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import torch

from polygraft.core.errors import require
from polygraft.models.engines import padded
from polygraft.models.model import Model

ROWS_AT_ONCE = 32


@torch.no_grad()
def representations(model: Model, sources: Sequence[list[int]]) -> np.ndarray:
    """The mean of each source's last encoder states, at unit length: [sentences, width]."""
    found, device = [], model.network.device
    for start in range(0, len(sources), ROWS_AT_ONCE):
        rows = [ids[: model.family.max_length] for ids in sources[start : start + ROWS_AT_ONCE]]
        mask = padded([[1] * len(ids) for ids in rows], 0).to(device)
        found.append((model.encode(padded(rows, model.family.pad).to(device), mask) * mask[..., None]).sum(1))
    return torch.nn.functional.normalize(torch.cat(found).float()).cpu().numpy()


def retrieval_accuracy(by_language: Sequence[np.ndarray]) -> float:
    """How often a sentence's nearest neighbour in another language is its own translation."""
    hits = [(one @ other.T).argmax(1) == np.arange(len(one)) for one, other in permutations(by_language, 2)]
    return float(np.mean(hits))


def flattened(vectors: np.ndarray) -> np.ndarray:
    """t-SNE (van der Maaten and Hinton, 2008), scaled to 0..100: [sentences, 2]."""
    manifold = require("sklearn.manifold", "compare", "Drawing the encoder's representations")
    points = manifold.TSNE(perplexity=min(30, len(vectors) / 4), init="random", random_state=0).fit_transform(vectors)
    return 100 * (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
