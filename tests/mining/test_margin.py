import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraft.mining.margin import match, weigh_lengths
from polygraft.mining.search import Neighbours
from polygraft.mining.threshold import choose_threshold, expected_false


def both_ways(similarities):
    tables = np.array(similarities), np.array(similarities).T
    return [Neighbours.ranked(np.indices(table.shape)[1], table) for table in tables]


def test_margins_by_hand():
    # The sources' means are 0.5 and 0.4, and the targets' 0.6 and 0.3.
    matches = match(*both_ways([[0.9, 0.1], [0.3, 0.5]]))
    assert matches.sources.tolist() == matches.targets.tolist() == [0, 1]
    assert matches.margins == pytest.approx([0.9 - (0.5 + 0.6) / 2, 0.5 - (0.4 + 0.3) / 2])


def test_a_sentence_that_is_near_to_everything_loses_to_a_translation():
    matches = match(*both_ways([[0.7, 0.6], [0.65, 0.0], [0.65, 0.0]]))
    assert (matches.sources[0], matches.targets[0]) == (0, 1)


def test_length_decides_between_equally_similar_candidates():
    near = both_ways([[0.9, 0.2, 0.0, 0.1], [0.2, 0.9, 0.1, 0.0], [0.0, 0.1, 0.8, 0.8]])
    forward, _ = weigh_lengths(*near, ["s" * 30] * 3, ["t" * 70, "t" * 70, "t" * 10, "t" * 70])
    assert forward.rows[2, :2].tolist() == [3, 2]
    assert forward.similarities[2, :2] == pytest.approx([0.8, 0.8 - 0.2 * np.log(80 / 20)], abs=1e-6)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 999))
def test_matches_are_one_to_one_best_first_and_the_same_from_either_side(sources, targets, seed):
    forward, backward = both_ways(np.random.default_rng(seed).uniform(-1, 1, (sources, targets)))
    matches, mirrored = match(forward, backward), match(backward, forward)
    assert len(set(matches.sources)) == len(set(matches.targets)) == len(matches.margins) > 0
    assert (np.diff(matches.margins) <= 0).all()
    assert matches.sources.tolist() == mirrored.targets.tolist()


def test_expected_false_by_hand():
    # One margin is below the median, so 3 are false. The tail starts there too, with a mean excess of 2.5.
    false = expected_false(np.array([12.5, 8.75, 6, 2]), np.arange(11.0))
    assert false == pytest.approx([1.5 / np.e**2, 1.5 / np.e, 1.5 * np.exp(-1 / 3.75), 3 * 9 / 11])


@given(st.integers(50, 2000), st.floats(0.001, 1), st.integers(0, 999))
def test_the_threshold_parts_matches_from_chance_on_any_scale(count, scale, seed):
    random = np.random.default_rng(seed)
    true, chance, decoys = random.normal(14, 1, count), random.gumbel(size=1000), random.gumbel(size=1000)
    threshold = choose_threshold(scale * np.sort(np.r_[true, chance])[::-1], scale * decoys) / scale
    assert np.mean(true >= threshold) > 0.9
    assert np.sum(chance >= threshold) < 0.05 * count + 1


def test_chance_alone_gives_no_threshold():
    decoys = np.random.default_rng(0).gumbel(size=1000)
    assert choose_threshold(np.sort(decoys)[::-1], decoys) is None
