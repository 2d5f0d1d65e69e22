"""The equations of the LCCA paper, against values worked out by hand."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from polygraft.models.families.base import FeedForward
from polygraft.modules.learning_module import SecondFfn
from polygraft.training.batching import Batch
from polygraft.training.engine import Encoded, Pass
from polygraft.training.examples import Examples
from polygraft.training.fisher import diagonal_fisher
from polygraft.training.losses import divergence, fisher_penalty, info_nce, pooled


def linear(*rows):
    layer = nn.Linear(len(rows[0]), len(rows), bias=False)
    layer.weight.data = torch.tensor(rows)
    return layer


def test_eq_3_adds_the_learning_module_to_the_original():
    original = FeedForward([linear([1.0, 0.0], [0.0, -1.0])], linear([2.0, 3.0]), torch.relu)
    module = SecondFfn(original)
    hooks = module.beside(original)

    def fused():
        return original.output(torch.relu(original.inputs[0](torch.tensor([1.0, -2.0])))).item()

    assert fused() == 16  # the copy doubles 2 * 1 + 3 * 2
    module.output.weight.data = torch.tensor([[1.0, -1.0]])
    assert fused() == 8 + (1 - 2)
    for hook in hooks:
        hook.remove()
    assert fused() == 8


def test_eq_5_has_the_positive_in_its_denominator():
    anchors, positives = torch.tensor([[2.0, 0.0], [0.0, 1.0]]), torch.tensor([[3.0, 4.0], [4.0, 3.0]])
    # Each anchor has cosine 0.6 with its positive and 0.8 with the negative.
    expected = -math.log(math.exp(6) / (math.exp(6) + math.exp(8)))
    assert info_nce(anchors, positives, torch.eye(2, dtype=torch.bool), 0.1).item() == pytest.approx(expected)


def test_eq_5_does_not_count_a_copy_of_the_positive_as_a_negative():
    vectors = torch.tensor([[1.0, 0.0], [1.0, 0.0]])
    assert info_nce(vectors, vectors, torch.ones(2, 2, dtype=torch.bool), 0.1).item() == 0


def test_eq_5_pools_over_the_real_positions():
    states = torch.tensor([[[1.0], [3.0], [100.0]]])
    assert pooled(Encoded(states * 0, torch.tensor([[True, True, False]]), states)).item() == 2


def test_eq_6_is_the_kl_divergence_with_unlisted_tokens_as_one():
    teacher, student = torch.tensor([[0.5, 0.25]]), torch.tensor([[0.25, 0.25]])
    expected = 0.5 * math.log(0.5 / 0.25) + 0.25 * math.log(1) + 0.25 * math.log(0.25 / 0.5)
    assert divergence(teacher, student.log()).item() == pytest.approx(expected)


def test_eq_6_on_a_certain_teacher_is_cross_entropy():
    assert divergence(torch.ones(1, 1), torch.tensor([[0.2]]).log()).item() == pytest.approx(-math.log(0.2))


@given(st.integers(0, 1000), st.integers(1, 8))
def test_eq_6_is_never_negative_and_never_above_the_whole_divergence(seed, listed):
    teacher, student = torch.randn(2, 5, 9, generator=torch.Generator().manual_seed(seed)).log_softmax(-1)
    found = divergence(teacher.exp()[:, :listed], student[:, :listed])
    assert (found > -1e-5).all()
    assert (found < (teacher.exp() * (teacher - student)).sum(-1) + 1e-5).all()


def test_eq_8_squares_each_sentence_gradient(checkpoints, engine_of):
    """With no head, all V tokens are equally likely, and row r of the head has the gradient (1[r = y] - 1/V) h."""
    engine = engine_of(checkpoints["flan"])
    head = engine.model.head_weight
    head.data.zero_()
    examples = Examples.of(source=[[10, 11, 1], [12, 1]], target=[[20], [21]])
    first, second = (Pass(engine, Batch(examples, np.array([row]))).hidden[0] for row in (0, 1))
    chance = 1 / len(head)

    fisher = diagonal_fisher(engine, {"head": head}, examples, sample_labels=False, seed=0)["head"]

    torch.testing.assert_close(fisher[20], (((1 - chance) * first) ** 2 + (chance * second) ** 2) / 2)
    torch.testing.assert_close(fisher[30], ((chance * first) ** 2 + (chance * second) ** 2) / 2)


def test_eq_9_adds_the_fisher_weighted_distance():
    now, origin, fisher = torch.tensor([1.0, 2.0]), torch.tensor([0.0, 4.0]), torch.tensor([3.0, 0.5])
    assert fisher_penalty({"w": now}, {"w": origin}, {"w": fisher}).item() == 3 * 1**2 + 0.5 * 2**2
