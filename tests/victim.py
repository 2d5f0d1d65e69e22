"""A run that expects to be killed, and notes each step that it begins."""

from pathlib import Path

import pytest
from conftest import make_fluent

import polygraft
from polygraft.training.trainer import Trainer


def run(command: str, settings: dict, journal: Path, is_random: bool) -> None:
    patch, step = pytest.MonkeyPatch(), Trainer.step

    def noting(trainer, batches, number, *others):
        with journal.open("a") as file:
            print(trainer.stage.name.replace(" ", "_"), number, file=file)
        return step(trainer, batches, number, *others)

    patch.setattr(Trainer, "step", noting)
    if is_random:
        make_fluent(patch)
    getattr(polygraft, command)(**settings)
