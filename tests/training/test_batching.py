from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraft.training.batching import Batch, Stream, by_length
from polygraft.training.examples import Examples

lengths = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=120)


def pool(sizes):
    return Examples.of(source=[[5] * size for size, _ in sizes], target=[[6] * size for _, size in sizes])


@given(lengths, st.integers(1, 300), st.integers(0, 9))
def test_a_stream_visits_every_row_once_an_epoch_and_repeats_for_a_seed(sizes, tokens, seed):
    stream, seen = Stream([pool(sizes)], tokens, seed), []
    for batch, again in zip(stream, stream, strict=True):
        assert batch.indices.tolist() == again.indices.tolist()
        seen += batch.indices.tolist()
        if len(seen) >= len(sizes):
            break
    assert sorted(seen) == list(range(len(sizes)))


@given(lengths, st.integers(40, 400))
def test_measuring_batches_cover_every_row_within_the_area(sizes, area):
    batches = list(by_length(pool(sizes), area))
    assert sorted(row for batch in batches for row in batch.indices) == list(range(len(sizes)))
    assert max(batch.area for batch in batches) <= area


def test_batches_hold_about_the_tokens_asked_for():
    sizes = np.random.default_rng(0).integers(5, 40, (3000, 2)).tolist()
    assert all(450 < batch.tokens < 550 for batch in islice(Stream([pool(sizes)], 500, 0), 200))


@pytest.mark.parametrize(("temperature", "share"), [(1, 1 / 33), (5, 1 / 3), (1e6, 1 / 2)])
def test_directions_are_drawn_by_temperature(temperature, share):
    small, large = pool([(4, 4)] * 10), pool([(4, 4)] * 320)
    drawn = Counter(batch.examples is small for batch in islice(Stream([small, large], 8, 0, temperature), 3000))
    assert drawn[True] / 3000 == pytest.approx(share, abs=0.025)


def test_padding_keeps_rows_whole():
    ids, mask = Batch(Examples.of(source=[[7, 8], [9]], target=[[1], [1]]), np.array([1, 0])).padded("source", 0)
    assert (ids.tolist(), mask.tolist()) == ([[9, 0], [7, 8]], [[True, False], [True, True]])


def test_stored_examples_are_not_made_twice(tmp_path):
    first = Examples.store([pool([(1, 2)]), pool([]), pool([(3, 4)])], tmp_path / "a.arrow")
    second = Examples.store((1 / 0 for _ in "x"), tmp_path / "a.arrow")
    assert first.target_lengths.tolist() == second.target_lengths.tolist() == [2, 4]
