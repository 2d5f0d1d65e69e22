from dataclasses import replace

import pytest
import torch

from polygraft.core.errors import PolygraftError
from polygraft.training.batching import Stream
from polygraft.training.loop import train
from polygraft.training.losses import translation
from polygraft.training.monitor import History, Reading
from polygraft.training.stage import Restraint, Stage, Term
from polygraft.training.teaching import mean_loss
from polygraft.training.trainer import Trainer


def stage_for(engine, examples, steps=16, loss=translation, **options):
    parameters = dict(engine.model.decoder.named_parameters())
    term = Term(Stream([examples], 60, 0), {"translation": (1.0, loss)})
    return Stage("Test", parameters, [term], steps, dict.fromkeys(parameters, 3e-3), **options)


def gradients(engine, stage):
    with engine.working(stage.parameters.values()):
        Trainer(engine, stage, stage.parameters).step([next(iter(stage.terms[0].stream))], 0, 1.0, 0)
        return torch.cat([parameter.grad.flatten() for parameter in stage.parameters.values()])


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_training_lowers_the_loss(checkpoints, engine_of, examples_for, tmp_path, precision):
    engine = engine_of(checkpoints["nllb"], precision)
    examples = examples_for(engine)
    history = train(engine, stage_for(engine, examples), lambda: Reading(mean_loss(engine, examples)), tmp_path, 0)
    assert mean_loss(engine, examples) < history.first_loss - 0.3


def test_accumulated_gradients_equal_those_of_the_whole_batch(checkpoints, engine_of, examples_for):
    whole, pieces = engine_of(checkpoints["nllb"]), engine_of(checkpoints["nllb"], area=30)
    found = [gradients(engine, stage_for(engine, examples_for(engine))) for engine in (whole, pieces)]
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-3)


def test_running_out_of_memory_halves_the_pieces_and_loses_nothing(checkpoints, engine_of, examples_for):
    def hungry(forward):
        if len(forward.batch.indices) > 2:
            raise torch.OutOfMemoryError
        return translation(forward)

    roomy, tight = engine_of(checkpoints["nllb"]), engine_of(checkpoints["nllb"])
    expected = gradients(roomy, stage_for(roomy, examples_for(roomy)))
    found = gradients(tight, stage_for(tight, examples_for(tight), loss=hungry))
    assert tight.area < roomy.area
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("stopped_at", [1, 2, 5, 8])
def test_a_resumed_stage_ends_bit_identical(checkpoints, engine_of, examples_for, tmp_path, stopped_at):
    def run(folder, stop=None):
        engine, checks = engine_of(checkpoints["nllb"]), iter(range(100))
        examples = examples_for(engine)

        def monitor():
            if next(checks) == stop:
                raise KeyboardInterrupt
            return Reading(mean_loss(engine, examples))

        train(engine, stage_for(engine, examples, dropout=True), monitor, folder, 0)
        return list(engine.model.network.parameters())

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", stopped_at)
    assert all(map(torch.equal, run(tmp_path / "stopped"), run(tmp_path / "alone")))


def test_overfitting_stops_early_at_the_best_step(checkpoints, engine_of, examples_for, tmp_path):
    engine, losses, seen = engine_of(checkpoints["nllb"]), iter([5, 4, 3, 4, 5, 6, 7]), []
    stage = stage_for(engine, examples_for(engine))

    def monitor():
        seen.append(engine.model.head_weight.detach().clone())
        return Reading(next(losses))

    history = train(engine, stage, monitor, tmp_path, 0)
    assert (history.best_step, history.step) == (4, 10)
    assert torch.equal(engine.model.head_weight, seen[2])


def test_a_loss_that_is_not_finite_stops_the_run(checkpoints, engine_of, examples_for):
    engine = engine_of(checkpoints["nllb"])
    with pytest.raises(PolygraftError, match=r"no longer finite at step 1.*lower learning rate"):
        gradients(engine, stage_for(engine, examples_for(engine), loss=lambda forward: translation(forward) / 0))


def checked(stage, *readings):
    history = History.begin(stage, Reading(4.0))
    for reading in readings:
        history.add({"translation": 1.0})
        history.check(stage, reading)
    return history


def test_restraint_follows_the_budget_within_its_bounds():
    stage = Stage("Test", {}, [], 100, {}, restraint=Restraint(2, 1, 10))
    assert checked(stage, Reading(3, budget_used=50)).restraint == 6
    assert checked(stage, *[Reading(3, budget_used=50)] * 2).restraint == 10
    assert checked(stage, Reading(3, budget_used=0)).restraint == 1
    assert checked(replace(stage, restraint=None), Reading(3, budget_used=50)).restraint == 1


def test_a_step_far_over_the_budget_loses_to_an_earlier_one_inside_it():
    stage = Stage("Test", {}, [], 100, {}, restraint=Restraint(2, 1, 10))
    assert checked(stage, Reading(2.0, budget_used=0.9), Reading(1.9, budget_used=9)).best_step == 1
    assert checked(stage, Reading(2.0, budget_used=0.9), Reading(1.5, budget_used=1.2)).best_step == 2
