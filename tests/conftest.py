"""Fixtures for the whole suite."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests have a process for each core

FAMILIES = ("nllb", "m2m100", "mbart50", "marian", "t5", "flan", "madlad")

settings.register_profile(
    "quick", derandomize=True, database=None, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


class Checkpoints(dict[str, Path]):
    """Tiny checkpoints by family, each built when it is first asked for. Copy one before changing it."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def __missing__(self, family: str) -> Path:
        from tiny import make_checkpoint  # tests that need no model never import torch

        return self.setdefault(family, make_checkpoint(family, self.root / family))


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory: pytest.TempPathFactory) -> Checkpoints:
    return Checkpoints(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session", params=FAMILIES)
def checkpoint(request: pytest.FixtureRequest, checkpoints: Checkpoints) -> Path:
    """Each tiny checkpoint in turn. The folder is named for its family."""
    return checkpoints[request.param]


@pytest.fixture(scope="session")
def shared() -> Path:
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the test beds in ../shared, which are not part of the repository")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYGRAFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def fluent_base(monkeypatch: pytest.MonkeyPatch) -> None:
    make_fluent(monkeypatch)


def make_fluent(monkeypatch: pytest.MonkeyPatch) -> None:
    """A random model never ends a sentence. Let it seem to write rehearsal text, so that there is some to train on."""
    from bitexts import sentences
    from tiny import SENTENCES

    def translate(_writer, requests, _seed):
        languages = (direction.target.code if direction.target.code in SENTENCES else "en" for _, direction in requests)
        return [sentences(language, 1, text)[0] for language, (text, _) in zip(languages, requests, strict=True)]

    monkeypatch.setattr("polygraft.retention.writer.Writer._translate", translate)
    monkeypatch.setattr("polygraft.retention.survey.bleu", lambda *_: 40.0)
