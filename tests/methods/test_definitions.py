"""What defines each of the paper's baselines."""

import re

import pytest
import torch
from bitexts import QUICK, sentences, write_bitext

import polygraft
from polygraft.api.adaptation import learning
from polygraft.core.languages import Direction
from polygraft.methods import lfr
from polygraft.methods.job import Job
from polygraft.models.engines import padded
from polygraft.models.loading import load
from polygraft.modules.kinds import KINDS, attach
from polygraft.modules.routed import Routed

pytestmark = pytest.mark.usefixtures("fluent_base")


@pytest.fixture
def stages(monkeypatch):
    """The stages that the loop is given."""
    seen, train = [], learning.train

    def spy(engine, stage, *rest):
        seen.append(stage)
        return train(engine, stage, *rest)

    monkeypatch.setattr(learning, "train", spy)
    return seen


@pytest.fixture
def change(checkpoints, tmp_path):
    """Adapt the small NLLB, and return its weights before and after."""

    def run(method, old=None, **options):
        base, settings = checkpoints["nllb"], {"pair": "de-fr", "keep": "en-fr", "seed": 1, "clean": False, "old": old}
        done = polygraft.adapt(
            base, write_bitext(tmp_path), method=method, options=QUICK | options, out=tmp_path / "run", **settings
        )
        return [dict(load(folder).network.named_parameters()) for folder in (base, done.model)]

    return run


def moved(before, after):
    return {name for name in before if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize(("second_stage", "stacks"), [(False, {"decoder"}), (True, {"encoder", "decoder"})])
def test_sixt_moves_no_frozen_weight(change, second_stage, stacks):
    assert {name.split(".")[1] for name in moved(*change("sixt", second_stage=second_stage))} == stacks


def test_ewcs_penalty_by_hand(change, stages, monkeypatch):
    def fisher(_job, parameters, _sentences):
        return {name: torch.full_like(value, 3.0) for name, value in parameters.items()}

    monkeypatch.setattr(Job, "fisher", fisher)
    before, _ = change("ewc", penalty=2)
    weights = stages[0].parameters
    for name, weight in weights.items():
        weight.data = before[name].clone()
    weights["model.encoder.layer_norm.bias"].data[:2] += torch.tensor([0.5, -1.0])
    assert stages[0].penalty().item() == pytest.approx(2 * 3 * (0.25 + 1))


def test_lfr_cms_interval_by_hand():
    low, high = lfr.curvature_interval(torch.tensor([1.0, -2, 3, 4]), torch.tensor([5.0, 1, 7, 9]), 0.75, 0.25)
    assert (low.tolist(), high.tolist()) == ([1, -2.5, 3, 4], [1, -1.5, 3, 4])


def test_lfr_cm_stays_inside_its_intervals(change):
    before, after = change("lfr-cm", region=0.1, learning_rate=0.05, fisher_sentences=6)
    assert not any("layer_norm" in name for name in moved(before, after))
    assert all(((after[name] - weight).abs() <= 0.1001 * weight.abs()).all() for name, weight in before.items())
    name = "model.decoder.layers.0.fc1.weight"
    assert (before[name] != after[name]).float().mean() == pytest.approx(0.25, abs=0.01)


def test_lfr_om_stays_between_the_base_and_its_probe(change, stages):
    before, after = change("lfr-om", old_sentences=6)
    _, intervals = stages[1].after_step.args
    assert moved(before, after) <= set(intervals) and moved(before, after)
    for name, (low, high) in intervals.items():
        assert ((low <= after[name]) & (after[name] <= high)).all()
        assert ((low == before[name]) | (high == before[name])).all()


def test_mixed_ft_samples_old_data_at_temperature_20(change, stages, tmp_path):
    change("mixed-ft", old=write_bitext(tmp_path, "old", ("en", "fr"), count=400, seed=3))
    stream = stages[0].terms[0].stream
    new, old = (pool.tokens for pool in stream.pools)
    assert old > 5 * new
    assert stream.shares[1] / stream.shares[0] == pytest.approx((old / new) ** (1 / 20))
    assert stages[0].steps * stream.shares[0] == pytest.approx(QUICK["steps"], abs=1)


def test_scratch_keeps_nothing_of_the_base(change):
    before, after = change("scratch", learning_rate=1e-4)
    name = "model.shared.weight"
    assert abs(torch.cosine_similarity(before[name].flatten(), after[name].flatten(), 0)) < 0.1


def test_loras_change_has_its_rank(change):
    before, after = change("lora", size=3)
    names = moved(before, after)
    assert len(names) == 3 * (6 + 10) and all(re.search(r"(proj|fc\d)\.weight", name) for name in names)
    assert {int(torch.linalg.matrix_rank(after[name] - before[name], atol=1e-5)) for name in names} == {3}


def states(model, rows=slice(None), length=None):
    family, direction = model.family, Direction.parse("de-fr")
    sources = family.encode_sources(["Hunde", *sentences("de", 1)][rows], direction)
    mask = padded([[1] * len(ids) for ids in sources], 0)
    encoded = model.encode(padded(sources, family.pad), mask)
    inputs = torch.tensor([[family.start, 7, 8, 9][:length]] * len(sources))
    return encoded[0, : len(sources[0])], model.decode(inputs, encoded, mask)[0]


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if not issubclass(kind, Routed)])
def test_an_attachment_changes_both_stacks_and_leaves_no_trace(checkpoint, kind):
    model = load(checkpoint)
    model.attend_eagerly()
    plain, attachment = states(model), attach(kind, model)
    assert not any(map(torch.allclose, states(model), plain))
    attachment.silence()
    if kind != "prefix":
        torch.testing.assert_close(states(model), plain)
    attachment.detach(model)
    model.require_stock()
    assert all(map(torch.equal, states(model), plain))


def test_a_prefix_lets_in_neither_padding_nor_the_future(checkpoint):
    model = load(checkpoint)
    attach("prefix", model)
    (encoded, decoded), alone = states(model), states(model, slice(1), length=2)
    torch.testing.assert_close((encoded, decoded[:2]), alone, atol=1e-3, rtol=1e-3)
