import pytest
from data.sample import DE_FR, PAIRS, bitext_of, pairs_of
from hypothesis import given
from hypothesis import strategies as st

from polygraft.data import table
from polygraft.data.reading import read

NUMBERED = [(f"Satz {number}", f"phrase {number}") for number in range(100)]


@pytest.fixture(scope="module")
def mapped():
    """A bitext that lies in a file, in many batches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "BATCH", 7)
        patch.setattr("polygraft.data.selection.CHUNK", 7)
        return read([{"de": source, "fr": target} for source, target in NUMBERED], DE_FR)


@given(indices=st.lists(st.integers(0, 99)), size=st.integers(1, 40))
def test_any_selection_comes_back_in_its_order(mapped, indices, size):
    taken, expected = mapped.take(indices), [NUMBERED[at] for at in indices]
    assert pairs_of(taken) == expected
    assert [pair for sides in taken.chunks(size) for pair in zip(*sides, strict=True)] == expected
    assert taken.fingerprint == bitext_of(expected).fingerprint


def test_a_sample_is_seeded_and_has_no_repeats(mapped):
    assert mapped.sample(30, 1).sources == mapped.sample(30, 1).sources != mapped.sample(30, 2).sources
    assert len(set(mapped.sample(30, 1).sources)) == 30
    assert pairs_of(mapped.sample(500, 1)) == NUMBERED


def test_reversing_swaps_the_sides_and_the_direction():
    reverse = bitext_of(PAIRS).reversed()
    assert (str(reverse.direction), pairs_of(reverse)) == ("fr-de", [pair[::-1] for pair in PAIRS])


def test_the_fingerprint_tells_order_and_boundaries_apart():
    variants = [[("a", "b"), ("c", "d")], [("c", "d"), ("a", "b")], [("ac", "b"), ("", "d")], [("", "")], []]
    assert len({bitext_of(pairs).fingerprint for pairs in variants}) == len(variants)
