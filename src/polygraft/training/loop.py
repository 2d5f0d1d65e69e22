"""The one training loop."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from polygraft import team
from polygraft.core.progress import log, progress
from polygraft.training.checkpoints import Checkpoints
from polygraft.training.engine import Engine
from polygraft.training.monitor import History, Reading
from polygraft.training.stage import Stage
from polygraft.training.trainer import Trainer

CHECKS = 6  # in a stage; more in a long one
MOST_STEPS_BETWEEN_CHECKS = 2000
SECONDS_BETWEEN_CHECKPOINTS = 300


def train(engine: Engine, stage: Stage, monitor: Callable[[], Reading], folder: Path, seed: int) -> History:
    """Run a stage, or the part of it that `folder` does not hold yet, and leave the best weights in the model."""
    with Trainer.of(engine, stage) as trainer:
        checkpoints = Checkpoints(folder, trainer.parameters, trainer.optimizer, trainer.scaler)
        history = checkpoints.resume() or History.begin(stage, team.agreed(monitor()))
        if not history.finished:
            log.info("%s: %d steps on %s weights (%s)", stage.name, stage.steps, f"{stage.size:,}", engine.hardware)
        if history.step and not history.finished:
            log.info("%s: going on from step %d of %d", stage.name, history.step, stage.steps)
        draws = islice(zip(*(term.stream for term in stage.terms), strict=True), history.step, None)
        interval = min(max(1, stage.steps // (stage.checks or CHECKS)), MOST_STEPS_BETWEEN_CHECKS)
        saved = time.monotonic()
        with progress(stage.name, stage.steps - history.step) as advance:
            while not history.finished:
                history.add(trainer.step(next(draws), history.step, history.restraint, seed))
                advance(1)
                due = (stage.steps - history.step) % interval == 0 and history.step * 2 >= interval
                if due:
                    history.check(stage, team.agreed(monitor()))
                if due or team.agreed(time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS):
                    checkpoints.save(history)
                    saved = time.monotonic()
        checkpoints.restore_best(history)
    return history
