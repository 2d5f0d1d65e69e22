"""What a comparison measured: the layout of `comparison.json`."""

from typing import Literal

from pydantic import BaseModel

from polygraft.core.results import Group

COMPARISON_FORMAT = 1
Column = Group | Literal["average"]


class Mean(BaseModel):
    """BLEU over some directions and all seeds."""

    bleu: float
    change: float
    interval: tuple[float, float]  # 95%, of the change, by paired bootstrap over the sentences
    spread: float | None = None  # the standard deviation over seeds


class Picture(BaseModel):
    """The encoder's representations of the same sentences in several languages."""

    retrieval: float
    points: dict[str, list[tuple[float, float]]]  # t-SNE, by language


class System(BaseModel):
    """The base, its pivot, or one method with one choice of options."""

    label: str
    sweep: str | None = None  # shared by the systems that differ only in a swept option
    runs: list[str] = []  # the folders of the seeds that finished
    failure: str | None = None
    means: dict[Column, Mean] = {}
    lost: float | None = None  # the mean over English-centric directions, in which a gain counts as zero
    bleu: dict[str, float] = {}  # by direction
    families: dict[Group, dict[str, float]] = {}  # the mean change, by the family of the language that varies
    plugin: bool = False
    parameters_trained: int | None = None
    seconds: float | None = None  # of rehearsal and training
    peak_gib: float | None = None
    picture: Picture | None = None  # of the first seed


class Comparison(BaseModel):
    format: int = COMPARISON_FORMAT
    base: str
    directions: list[str]  # taught
    seeds: list[int]
    hardware: str | None
    parameters: int
    languages: list[str]  # with relatives side by side
    groups: dict[str, Group]  # the directions of the main table; the others are scored on a sample
    sentences: int
    sampled_sentences: int
    systems: list[System]  # the base first

    @property
    def failures(self) -> list[System]:
        return [system for system in self.systems if system.failure]
