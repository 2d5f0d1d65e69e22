"""Each fast path against the plain one."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.modules.kinds import attach
from polygraft.training import head
from polygraft.training.batching import Batch
from polygraft.training.engine import Pass
from polygraft.training.examples import Examples
from polygraft.training.hardware import Hardware, best_precision
from polygraft.training.losses import translation
from polygraft.training.placing import recomputing
from polygraft.training.teaching import mean_loss, taught


def everything(examples):
    return Batch(examples, np.arange(len(examples)))


def test_the_loss_is_that_of_transformers_without_the_tag(checkpoint, engine_of, examples_for):
    engine = engine_of(checkpoint)
    family, batch = engine.model.family, everything(examples_for(engine))
    (source, mask), (target, real) = batch.padded("source", family.pad), batch.padded("target", family.pad)
    inputs = torch.cat([torch.full_like(target[:, :1], family.start), target[:, :-1]], dim=1)
    labels = target.masked_fill(~real, -100)
    if checkpoint.name in ("nllb", "m2m100", "mbart50"):
        labels[:, 0] = -100
    stock = engine.model.network(input_ids=source, attention_mask=mask, decoder_input_ids=inputs, labels=labels).loss
    assert translation(Pass(engine, batch)).item() == pytest.approx(stock.item(), rel=1e-4)


def test_a_model_does_not_diverge_from_its_own_stored_predictions(checkpoint, engine_of, examples_for):
    engine = engine_of(checkpoint)
    assert mean_loss(engine, Examples.join(taught(engine, examples_for(engine)))) == pytest.approx(0, abs=1e-4)


def test_a_half_trusted_teacher_cannot_outvote_the_label(checkpoints, engine_of, examples_for):
    engine = engine_of(checkpoints["nllb"])
    forward = Pass(engine, everything(Examples.join(taught(engine, examples_for(engine), trust=0.5))))
    ids, probs = forward.wanted
    assert torch.equal(ids.gather(1, probs.argmax(1, keepdim=True))[:, 0], forward.labels)


def test_frozen_weights_work_in_bf16_and_come_back_bit_identical(checkpoint, engine_of, examples_for):
    plain, fast = engine_of(checkpoint, "bf16", fast=False), engine_of(checkpoint, "bf16")
    with plain.working(), fast.working():
        assert any(weight.dtype == torch.bfloat16 for weight in fast.model.network.parameters())
        assert mean_loss(fast, examples_for(fast)) == pytest.approx(mean_loss(plain, examples_for(plain)), rel=1e-3)
    assert all(map(torch.equal, plain.model.network.parameters(), fast.model.network.parameters()))


def test_a_shortlist_estimates_the_whole_softmax(checkpoints, engine_of, examples_for, monkeypatch):
    for name, value in {"FREQUENT": 20, "SAMPLED": 60, "WORTH_SHORTENING": 0}.items():
        monkeypatch.setattr(head, name, value)
    engine, generator = engine_of(checkpoints["m2m100"]), torch.Generator().manual_seed(0)
    batch = everything(examples_for(engine))
    shortlists = [engine.head.shortlist(batch, generator) for _ in range(30)]
    losses = [translation(Pass(engine, batch, shortlist)).item() for shortlist in shortlists]
    assert len(shortlists[0].tokens) < 0.7 * engine.head.vocabulary
    assert np.mean(losses) == pytest.approx(translation(Pass(engine, batch)).item(), abs=0.05)


@pytest.mark.parametrize(
    ("device", "has_bf16", "allows_fp16", "precision"),
    [
        ("cuda", True, True, "bf16"),
        ("cuda", False, True, "fp16"),
        ("cuda", False, False, "fp32"),
        ("cpu", True, False, "bf16"),
        ("cpu", False, True, "fp32"),
        ("mps", False, True, "fp32"),
    ],
)
def test_precision_follows_hardware_and_model(device, has_bf16, allows_fp16, precision):
    assert best_precision(device, has_bf16, allows_fp16) == precision


def test_fp16_is_refused_for_a_model_that_overflows():
    with pytest.raises(InputError, match="overflows in fp16"):
        Hardware.find(allows_fp16=False, precision="fp16")


@given(st.integers(1, 40), st.integers(20, 40_000), st.integers(0, 100))
def test_the_fused_output_loss_and_its_gradient_are_the_plain_ones(positions, columns, seed):
    generator = torch.manual_seed(seed)
    logits = (4 * torch.randn(positions, columns, generator=generator)).requires_grad_()
    wanted, weights = torch.randint(columns, (positions, 5)), torch.randn(positions, 5)
    fused, plain = head.picked(logits, wanted), logits.log_softmax(-1).gather(1, wanted)
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits, weights)[0] for each in (fused, plain)))
    found = logits.gather(1, head.likeliest(logits, 15))
    assert torch.equal(found, logits.topk(15).values)


def test_recomputing_gives_the_same_gradients(checkpoint, engine_of, examples_for):
    engine = engine_of(checkpoint)
    weights = list(attach("parallel", engine.model).parameters())
    found = []
    for way in (nullcontext(), recomputing(engine.model)):
        with engine.working(weights), way:
            found.append(torch.autograd.grad(translation(Pass(engine, everything(examples_for(engine)))), weights))
    torch.testing.assert_close(*found)
