import numpy as np
import pytest

from polygraft.mining import search as searching
from polygraft.mining.embeddings import Embeddings
from polygraft.mining.search import NEIGHBOURS, search

pytest.importorskip("faiss")


def noisy_copies(count, width):
    keys, noise = np.random.default_rng(0).standard_normal((2, count, width), np.float32)
    return Embeddings(keys + 0.3 * noise), Embeddings(keys)


@pytest.mark.parametrize("count", [5, 700])
def test_the_exact_search_equals_comparing_everything(count):
    queries, keys = noisy_copies(count, 24)
    expected = np.sort(queries[:] @ keys[:].T)[:, ::-1][:, :NEIGHBOURS]
    assert np.allclose(search(queries, keys).similarities, expected, atol=1e-5)


@pytest.mark.parametrize("width", [64, 30])
def test_the_approximate_search_finds_the_copies_with_their_true_similarity(width, monkeypatch):
    monkeypatch.setattr(searching, "PROBES", 8)
    queries, keys = noisy_copies(2000, width)
    near = search(queries, keys, exact=False)
    assert np.mean(near.rows[:, 0] == np.arange(2000)) > 0.98
    assert np.allclose(near.similarities, np.take_along_axis(queries[:] @ keys[:].T, near.rows, 1), atol=1e-5)
