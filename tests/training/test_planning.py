from dataclasses import replace

import pytest
import torch
from bitexts import write_bitext
from hypothesis import given
from hypothesis import strategies as st

import polygraft
from polygraft.core.errors import InputError
from polygraft.models.loading import load, load_family
from polygraft.training.hardware import GIB, Hardware
from polygraft.training.planning import Plan, Planner, Shape

NLLB_3B = Shape(
    parameters=3_344_863_232, tables=256206 * 2048, layer=117_506_048, depth=24, width=2048, vocabulary=256206
)


def planner(gib, device="cuda"):
    return Planner(NLLB_3B, Hardware(torch.device(device), "bf16", int(gib * GIB)))


def test_the_shape_from_the_configuration_is_the_models(checkpoint):
    model = load(checkpoint)
    shape = Shape.of(load_family(checkpoint))
    assert shape == Shape.of(type(model.family)(model.family.tokenizer, model.network.config, {}, {}))
    assert shape.parameters == sum(parameter.numel() for parameter in model.network.parameters())
    assert shape.tables == sum(table.numel() for table in model.embeddings())
    assert shape.layer == sum(parameter.numel() for layer in model.layers(1) for parameter in layer.parameters())


@given(st.floats(13, 200), st.sampled_from(["cpu", "cuda"]))
def test_the_layers_that_fit_have_a_plan_within_the_memory(gib, device):
    chosen = planner(gib, device)
    trained = chosen.layers_that_fit() * NLLB_3B.layer
    assert chosen.needs(trained, chosen.plan(trained)) <= gib * GIB
    assert chosen.layers_that_fit() <= planner(gib + 2, device).layers_that_fit()


def test_less_memory_first_means_smaller_pieces_then_recomputing():
    roomy, tight, tighter = (planner(gib).plan(NLLB_3B.layer) for gib in (300, 30, 13))
    assert roomy == Plan(16384) and tight == Plan(2048) and tighter.recomputes


def test_processes_shard_only_if_nothing_else_fits(monkeypatch):
    monkeypatch.setattr("polygraft.team.size", lambda: 8)
    everything = NLLB_3B.layer * NLLB_3B.depth
    assert not planner(72).plan(everything).sharded
    assert planner(20).plan(everything).sharded and planner(20).layers_that_fit() == NLLB_3B.depth
    with pytest.raises(InputError, match="needs about"):
        replace(planner(20), shard=False).plan(everything)


def test_too_little_memory_is_refused_before_loading_and_says_what_would_fit(checkpoints, tmp_path, monkeypatch):
    monkeypatch.setattr("polygraft.api.adapt.load", None)
    with pytest.raises(InputError, match=r"a process has 0\.5\. Give it 1\.\d GiB"):
        polygraft.adapt(
            checkpoints["nllb"], write_bitext(tmp_path), pair="de-fr", out=tmp_path / "run", memory=0.5, clean=False
        )
    assert not (tmp_path / "run").exists()
