import os
from types import SimpleNamespace

import numpy as np
import pytest

from polygraft import InputError
from polygraft.core import files
from polygraft.core.languages import ENGLISH
from polygraft.mining import embeddings
from polygraft.mining.embeddings import embed

SENTENCES = [f"en {number}" for number in range(25)]


def test_a_run_that_was_cut_short_resumes_at_its_last_whole_chunk(encoder, monkeypatch):
    monkeypatch.setattr(embeddings, "CHUNK", 10)
    whole = embed(SENTENCES, ENGLISH, encoder)[:]
    [file] = files.cache("embeddings").glob("*.f16")
    os.truncate(file, file.stat().st_size * 13 // 25 + 1)
    encoder.seen.clear()
    assert np.array_equal(embed(SENTENCES, ENGLISH, encoder)[:], whole)
    assert encoder.seen[1:] == SENTENCES[10:]  # the first only tells the width


@pytest.mark.parametrize(
    ("sentences", "fingerprint", "computed"),
    [(SENTENCES, "numbers", 0), (SENTENCES[::-1], "numbers", 25), (SENTENCES, "retrained", 25)],
)
def test_vectors_are_reused_only_for_the_same_text_and_encoder(encoder, sentences, fingerprint, computed):
    embed(SENTENCES, ENGLISH, encoder)
    encoder.seen, encoder.fingerprint = [], fingerprint
    embed(sentences, ENGLISH, encoder)
    assert len(encoder.seen[1:]) == computed


def test_vectors_that_have_long_been_unused_are_removed(encoder):
    embed(SENTENCES, ENGLISH, encoder)
    [old] = files.cache("embeddings").glob("*.f16")
    os.utime(old, (0, 0))
    embed(SENTENCES[1:], ENGLISH, encoder)
    assert not old.exists()


def test_a_full_disk_is_reported_before_the_work(encoder, monkeypatch):
    monkeypatch.setattr(embeddings.shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(InputError, match="POLYGRAFT_CACHE"):
        embed(SENTENCES, ENGLISH, encoder)
    assert len(encoder.seen) == 1


def test_vectors_that_are_not_finite_are_refused(encoder):
    encoder.embed = lambda sentences, language: np.full((len(sentences), 4), np.nan)
    with pytest.raises(InputError, match="not finite"):
        embed(SENTENCES, ENGLISH, encoder)
