import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.results import Outcome
from polygraft.retention.verdict import budget_used, judge


def outcome(direction, change, text="general", evidence="agreement", group="kept"):
    return Outcome(direction=direction, change=change, text=text, evidence=evidence, group=group, sentences=9)


def verdict(*outcomes):
    return judge(outcomes, 0.5, enforced=True)


def test_a_gain_offsets_no_loss():
    found = verdict(outcome("de-en", 9), outcome("fr-en", -0.9), outcome("en-de", -0.9))
    assert (found.mean_loss, found.within_budget) == (pytest.approx(0.6), False)


def test_twice_the_budget_bounds_the_worst_direction():
    found = verdict(outcome("de-en", 0), outcome("fr-en", 0), outcome("en-de", -1.1))
    assert (found.worst_direction, found.within_budget, budget_used(found)) == ("en-de", False, pytest.approx(1.1))


def test_a_direction_is_judged_on_its_worst_text():
    assert verdict(outcome("en-fr", 6, "test", "human", "zero-shot"), outcome("en-fr", -4.7)).worst_loss == 4.7


def test_human_references_replace_the_estimate_on_text_like_them():
    found = verdict(outcome("de-en", -0.1, "test", "human"), outcome("de-en", -3, "in-domain"))
    assert (found.worst_loss, found.estimated) == (0.1, False)


def test_weak_directions_do_not_thin_out_the_mean():
    assert verdict(outcome("de-en", -0.8), outcome("de-cs", 0), outcome("cs-de", 0)).mean_loss == 0.8


@given(st.lists(st.floats(-5, 5), max_size=4), st.floats(-50, 50))
def test_the_taught_direction_never_counts(changes, gain):
    kept = [outcome(f"{code}-en", change) for code, change in zip(("de", "fr", "cs", "es"), changes, strict=False)]
    assert verdict(*kept, outcome("de-fr", gain, "test", "human", "supervised")) == verdict(*kept)


@pytest.mark.parametrize(("text", "error", "loss"), [("validation", 0, 2), ("validation", 1, 1), ("test", 1, 2)])
def test_a_loss_on_a_small_validation_set_is_partly_put_down_to_chance(text, error, loss):
    measured = outcome("de-en", -2, text, "human")
    measured.interval = (-2 - 1.96 * error, -2 + 1.96 * error)
    assert verdict(measured).worst_loss == pytest.approx(loss)
