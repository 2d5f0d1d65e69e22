"""A made-up world in which `de 7` translates `fr 7`, with an encoder that knows it."""

import zlib

import numpy as np
import pytest

WIDTH = 64


def random_vector(seed: str) -> np.ndarray:
    return np.random.default_rng(zlib.crc32(seed.encode())).standard_normal(WIDTH, np.float32)


class NumberEncoder:
    """A sentence's vector is that of its number, plus its language's and some noise."""

    name = fingerprint = "numbers"

    def __init__(self):
        self.seen = []

    def check(self, language):
        pass

    def embed(self, sentences, language):
        self.seen += sentences
        vectors = [random_vector(text.split()[-1]) + 0.5 * random_vector(text) for text in sentences]
        return np.stack(vectors) + random_vector(language.code)


@pytest.fixture
def encoder():
    return NumberEncoder()


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POLYGRAFT_CACHE", str(tmp_path / "cache"))
