import pytest
from bitexts import sentences

from polygraft.core.languages import Direction
from polygraft.models.loading import load
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.hardware import Hardware


@pytest.fixture
def engine_of():
    def make(folder, precision="fp32", area=4096, **options):
        engine = Engine(load(folder), Hardware.find(allows_fp16=True, precision=precision), **options)
        engine.area = area
        return engine

    return make


@pytest.fixture
def examples_for():
    def make(engine, count=12):
        targets = [" ".join(line.split()[: 2 + row % 5]) for row, line in enumerate(sentences("fr", count))]
        return Examples.encode(engine.model.family, Direction.parse("de-fr"), sentences("de", count), targets)

    return make
