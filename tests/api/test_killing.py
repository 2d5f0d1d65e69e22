"""`kill -9` at seeded random moments. `POLYGRAFT_KILLS=20 pytest -n0 tests/api/test_killing.py` is the long version."""

import multiprocessing
import os
import random
import time
from itertools import count, pairwise

import pytest
import victim
from bitexts import write_bitext

from polygraft.core.runs import Folder
from polygraft.training.loop import CHECKS

KILLS = int(os.environ.get("POLYGRAFT_KILLS", 4))
STEPS = 36


@pytest.fixture(scope="module")
def processes():
    """Each begins with the imports done, so that the kills land in the work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["polygraft.api.adapt", "polygraft.api.train", "transformers.models.m2m_100.modeling_m2m_100"]
    )
    return context


@pytest.fixture(params=["graft", "lcca", "train", "trained model"])
def case(request, checkpoints, tmp_path):
    schedule = {"steps": STEPS, "batch_tokens": 200}
    if request.param == "trained model":
        if "POLYGRAFT_KILLS" not in os.environ:
            pytest.skip("is part of the long version")
        shared = request.getfixturevalue("shared")
        data = [shared / f"data/multi30k/new.{language}" for language in ("de", "fr")]
        return "adapt", {
            "model": shared / "models/captions-nllb-tiny",
            "data": data,
            "pair": "de-fr",
            "options": schedule,
        }
    settings = {"data": write_bitext(tmp_path), "pair": "de-fr", "clean": False}
    if request.param == "train":
        return "train", settings | {"network": {"layers": 2, "width": 32}, "phases": [schedule]}
    schedule |= {"fisher_sentences": 6} if request.param == "lcca" else {}
    return "adapt", settings | {
        "model": checkpoints["nllb"],
        "method": request.param,
        "options": schedule,
        "keep": "en-fr",
    }


def test_killed_at_any_moment_a_run_ends_with_the_same_weights(case, processes, tmp_path):
    command, settings = case

    def attempt(name, seconds=None):
        """Whether it had to be killed."""
        is_random = "captions" not in str(settings.get("model"))
        arguments = command, settings | {"out": tmp_path / name}, tmp_path / f"{name}.steps", is_random
        (process := processes.Process(target=victim.run, args=arguments)).start()
        process.join(seconds)
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        return process.exitcode == -9

    def weights(name):
        return (Folder(tmp_path / name).model / "model.safetensors").read_bytes()

    (warming := processes.Process(target=int)).start()
    warming.join()
    started = time.monotonic()
    attempt("alone")
    seconds, moments, kills = time.monotonic() - started, random.Random(0), 0
    for name in (f"killed-{number}" for number in count()):
        while kills < KILLS and attempt(name, moments.uniform(0.05, 0.55) * seconds):
            kills += 1
        attempt(name)
        assert weights(name) == weights("alone")
        assert not list((tmp_path / name).rglob(".partial-*")) and not (tmp_path / name / "work").exists()
        steps = [line.split() for line in (tmp_path / f"{name}.steps").read_text().splitlines()]
        repeated = [int(last) + 1 - int(next) for (one, last), (other, next) in pairwise(steps) if one == other]
        assert max(repeated) <= STEPS // CHECKS
        if kills == KILLS:
            break
