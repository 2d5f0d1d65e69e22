"""What `train` is told, and what it reports: the layouts of its `recipe.yaml` and `report.json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt

from polygraft.core.evaluation import DirectionResult
from polygraft.core.recipe import ModelName, Names, RunSettings
from polygraft.core.results import REPORT_FORMAT, CorpusAccount, Curve

Tags = Literal["T-ENC", "T-DEC", "S-ENC-T-ENC", "S-ENC-T-DEC"]
Layout = Annotated[
    Literal["english-centric", "many-to-one", "one-to-many", "many-to-many"],
    BeforeValidator(lambda written: str(written).lower()),
]


class Vocabulary(BaseModel):
    model_config = ConfigDict(extra="forbid")

    size: Literal["volt", "VOLT"] | Annotated[int, Field(ge=16, le=1_000_000)] = (
        8000  # at most, if the text has fewer pieces
    )
    temperature: PositiveFloat = 5.0  # of sampling among the languages' text
    separate: bool = False  # whether a subword has a row for each language that uses it


class Network(BaseModel):
    model_config = ConfigDict(extra="forbid")

    layers: PositiveInt = 6  # of each stack
    decoder_layers: PositiveInt | None = None
    width: PositiveInt = 512
    heads: PositiveInt | None = None  # one for each 64 of the width, and at least 4
    ffn: PositiveInt | None = None  # four times the width
    dropout: float = Field(default=0.1, ge=0, lt=1)


class Phase(BaseModel):
    """A method, with its options beside it."""

    model_config = ConfigDict(extra="allow")

    method: str = "multilingual"


class TrainingRecipe(RunSettings):
    layout: Layout | None = None  # in place of `pair`, over all the languages of the data
    centre: str = "en"  # the one language of the first three layouts
    spare_languages: Names = Field([])  # they get a tag, and no data
    model: ModelName | None = None  # to go on from, in place of the next three
    vocabulary: Vocabulary = Vocabulary()
    tags: Annotated[Tags, BeforeValidator(lambda written: str(written).upper())] = "S-ENC-T-DEC"
    network: Network = Network()
    phases: list[Phase] = Field([Phase()], min_length=1)


class TrainingReport(BaseModel):
    format: int = REPORT_FORMAT
    command: Literal["train"] = "train"
    version: str  # Polygraft's
    methods: list[str]
    directions: dict[str, int]  # with their pairs
    base_licence: str | None = None
    seed: int
    hardware: str
    vocabulary: int
    parameters: int  # of the stock network
    parameters_added: int  # by modules
    plugin: bool
    text: Literal["test", "validation"]  # what the scores are on
    results: list[DirectionResult]
    corpora: list[CorpusAccount]
    curves: list[Curve]
    seconds: dict[str, float]  # by phase
    notes: list[str]
