"""Weights that are specific to a direction or a language, against interference. See `modules/` for each."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, PositiveInt

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.core.recipe import Names
from polygraft.methods.job import Job
from polygraft.methods.multilingual import Multilingual
from polygraft.modules.attachment import Attachment
from polygraft.modules.kinds import attach
from polygraft.training.planning import Shape
from polygraft.training.stage import Stage, Term

MOST_PARTS = 8  # of a step; any more directions take turns


class Specific(Multilingual):
    """Each attaches the modules of its own name. Its own options are their settings."""

    relative_rate = 0.5

    joint: bool = False  # whether the shared weights train too

    @property
    def saves_plugin(self) -> bool:
        return True

    def least_trained(self, shape: Shape) -> int:
        return shape.parameters if self.joint else shape.layer

    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(Specific.model_fields))

    def attach(self, job: Job, **settings: Any) -> Attachment:
        return attach(self.name, job.model, seed=job.seed, directions=list(map(str, job.directions)), **settings)

    def stages(self, job: Job) -> Iterator[Stage]:
        attachment = self.attach(job, **self.settings())
        stage = self.stage(job, "Training", job.named((job.model.network if self.joint else attachment).parameters()))
        attachment.silence()
        yield replace(stage, terms=list(self._side_by_side(job))) if job.is_fresh else stage
        job.keep_as_plugin(attachment, joint=self.joint)

    def _side_by_side(self, job: Job) -> Iterator[Term]:
        """A part of each step for each direction. Random weights that serve one direction a step learn far slower."""
        shares, parts = self.stream(job, job.examples).shares, min(len(job.examples), MOST_PARTS)
        for part in range(parts):
            share = float(shares[part::parts].sum())
            stream = replace(self.stream(job, job.examples[part::parts], share), seed=job.seed * parts + part)
            yield replace(self.term(stream), share=share)


class LanguageAware(Specific):
    name = "language-aware"

    norms: bool = True
    transform: bool = True

    def check(self) -> None:
        if not (self.norms or self.transform):
            raise InputError("With norms=false and transform=false, nothing is language-aware. Leave out one of them.")


class SerialAdapter(Specific):
    name = "serial-adapter"

    size: PositiveInt | None = None  # the inner width; a quarter of the model's


class Ciat(Specific):
    name = "ciat"

    size: PositiveInt | None = None  # the inner width; half of the model's
    embeddings: bool = True
    layers: Literal["all", "upper", "lower"] = "all"  # of each stack


class SparseLayer(Specific):
    name = "sparse-layer"
    relative_rate = 0.3

    groups: Names = Field([])  # of targets that share a layer, each as `de,nl`
    rerouted: float = Field(0.2, ge=0, le=1)

    def check(self) -> None:
        named = [Language.parse(name) for group in self.settings()["groups"] for name in group]
        if twice := [language for language in named if named.count(language) > 1]:
            raise InputError(f"{twice[0].name} is in two groups. Leave it in one.")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"groups": [group.split(",") for each in self.groups for group in each.split()]}


class Sde(Specific):
    name = "sde"

    joint: bool = True
    size: PositiveInt = 10_000  # latent vectors
    ngrams: PositiveInt = 32_000
