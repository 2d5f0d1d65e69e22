import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.languages import Direction
from polygraft.core.results import Outcome
from polygraft.models.loading import load
from polygraft.retention import trimming
from polygraft.retention.settling import settle
from polygraft.retention.trimming import Trimmer, second_moments, trimmed
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.hardware import Hardware


def engine_and_examples(checkpoint):
    engine = Engine(load(checkpoint), Hardware.find(allows_fp16=True, precision="fp32"))
    sources, targets = ["Zwei Hunde spielen im Schnee.", "Wo?", "Die Frau"], ["Deux", "La femme lit un livre.", "Où ?"]
    return engine, Examples.encode(engine.model.family, Direction.parse("de-fr"), sources, targets)


def test_the_change_stays_on_the_lessons_inputs_and_goes_on_old_ones():
    new, old = torch.diag(torch.tensor([1.0, 0.0, 1.0])), torch.diag(torch.tensor([0.0, 1.0, 1.0]))
    assert trimmed(torch.ones(1, 3), new, old, 1.0)[0].tolist() == pytest.approx([1, 0, 0.5], abs=0.011)


@given(st.integers(0, 99), st.floats(0, 1))
def test_where_the_inputs_are_alike_it_is_a_plain_step_back(seed, caution):
    change, inputs = torch.randn(2, 6, 4, generator=torch.Generator().manual_seed(seed))
    moments = inputs.T @ inputs
    torch.testing.assert_close(trimmed(change, moments, moments, caution), change / (1 + caution), atol=1e-3, rtol=0)


def test_padding_does_not_count_in_the_moments(checkpoint):
    engine, examples = engine_and_examples(checkpoint)
    network = engine.model.network
    layers = {name: layer for name, layer in network.named_modules() if isinstance(layer, torch.nn.Linear)}
    together = second_moments(engine, layers, examples)
    engine.area = 1
    torch.testing.assert_close(together, second_moments(engine, layers, examples), atol=1e-2, rtol=1e-3)


def test_each_trim_starts_from_the_trained_weights(checkpoints, tmp_path, monkeypatch):
    monkeypatch.setattr(trimming, "MOMENTS_AT_ONCE", 5000)
    engine, examples = engine_and_examples(checkpoints["nllb"])
    trained = {name: weight.clone() for name, weight in engine.model.network.named_parameters()}
    trimmer = Trimmer(engine, {name: weight / 10 for name, weight in trained.items()}, examples, examples, tmp_path)
    trimmer.trim(0.2), trimmer.trim(1.0)
    expected = {name: 0.95 * weight for name, weight in trained.items()}
    torch.testing.assert_close(dict(engine.model.network.named_parameters()), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("budget", "caution"), [(1.0, 0.0), (0.5, 0.2), (0.01, 1.0)])
def test_settling_trims_no_more_than_it_must_and_decodes_once(budget, caution):
    cautions, measured = [0.0], []

    def estimate():
        about = {"direction": "de-en", "group": "kept", "evidence": "agreement", "text": "general", "sentences": 9}
        return [Outcome(**about, change=-0.9 / (1 + 5 * cautions[-1]))]

    assert settle(cautions.append, estimate, lambda: measured.append(cautions[-1]) or [], budget)[1] == caution
    assert measured == [caution]
