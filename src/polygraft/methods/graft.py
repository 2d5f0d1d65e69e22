"""graft: learn the bitext while the base teaches what it knew, on text that it wrote itself. See docs/graft.md."""

from collections.abc import Callable, Iterator
from statistics import fmean

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.retention.passages import MOST_ROWS
from polygraft.training.examples import Examples
from polygraft.training.losses import translation
from polygraft.training.planning import Shape
from polygraft.training.stage import Restraint, Stage, Term
from polygraft.training.teaching import mean_loss

SMALL_MODEL = 20e6  # parameters; a larger model learns enough without its vocabulary's rows
AMPLE_BATCH = 1536  # tokens; beyond it, rehearsal grows with the cube root of the batch
FAMILIAR = 3.0  # the base's loss on a lesson, in nats a token
MOST_WRITTEN = 200_000  # examples of each kind


class Graft(Method):
    name = "graft"
    rehearses = True
    grows_vocabulary = True
    relative_rate = 0.2

    layers: PositiveInt | None = None  # how many of the upper layers of each stack train
    embeddings: bool | None = None  # whether the whole vocabulary trains
    rehearsal: NonNegativeFloat | None = None  # tokens of the kept directions in a step, for each of the bitext's
    transfer: NonNegativeFloat | None = None  # likewise, of back-translated sources
    trust: float | None = Field(None, ge=0, le=1)  # the pivot teacher's share beside the real target
    restraint: PositiveFloat | None = None  # the least weight of the rehearsal loss
    repeats: PositiveFloat = 2.0  # how often the run sees each example that the base writes

    @property
    def enforces_budget(self) -> bool:
        return True

    def least_trained(self, shape: Shape) -> int:
        return min(self.layers or 1, shape.depth) * shape.layer + shape.tables * bool(self.embeddings)

    def choose(self, job: Job) -> dict[str, object]:
        size = sum(parameter.numel() for parameter in job.model.network.parameters())
        has_pivot = any(teacher.is_strong_pivot for teacher in job.rehearsal.teachers.values())
        with job.engine.working():
            surprise = fmean(mean_loss(job.engine, examples.sample(100, job.seed)) for examples in job.examples)
        return super().choose(job) | {
            "layers": job.engine.planner.layers_that_fit(),
            "embeddings": size < SMALL_MODEL,
            "rehearsal": round(1.25 * min(1, AMPLE_BATCH / self.usual_batch(job)) ** (2 / 3), 2),
            "restraint": round(5 * min(max(surprise / FAMILIAR, 1), 2) ** 2),  # a strange lesson pulls harder
            "transfer": 1.5 if has_pivot else 0.25,
            "trust": 0.5 if has_pivot else 0.0,  # any more, and the teacher could outvote a real translation
        }

    def stages(self, job: Job) -> Iterator[Stage]:
        rehearsal, transfer, trust = self.rehearsal or 0.0, self.transfer or 0.0, self.trust or 0.0
        kept = self._written(job, job.rehearsal.kept, rehearsal)
        carried = self._written(job, job.rehearsal.transfer, transfer)
        lessons = [self._lesson(job, number, trust) for number in range(len(job.examples))]
        kept, carried = _taught(job, "kept", kept, 1.0), _taught(job, "transfer", carried, trust)
        terms = [Term(self.stream(job, lessons))]
        if len(carried):
            terms.append(Term(self.stream(job, [carried], transfer), {"transfer": (transfer, translation)}))
        if len(kept):
            stream = self.stream(job, [kept], rehearsal)
            terms.append(Term(stream, {"rehearsal": (1.0, translation)}, restrains=True))
        parameters = job.named(self._trainable(job))
        assert self.restraint
        restraint = Restraint(self.restraint, self.restraint, 8 * self.restraint, slows=True)
        yield self.stage(job, "Grafting", parameters, terms=terms, restraint=restraint)

    def _written(self, job: Job, write: Callable[[int, int], Examples], share: float) -> Examples:
        """As many examples as the run will use."""
        size = min(round(share * self.pairs_seen(job, self.schedule[0]) / self.repeats), MOST_WRITTEN)
        return write(size, job.seed) if size else Examples.join([])

    def _lesson(self, job: Job, number: int, trust: float) -> Examples:
        """The bitext, softened by the pivot's predictions if that teacher is the better and the bitext is small."""
        examples, passages = job.examples[number], [each for each in job.rehearsal.passages if each.is_lesson]
        is_pivoted = number < len(passages) and job.rehearsal.pivots(job.bitexts[number].direction)
        if not (trust and is_pivoted and len(examples) <= MOST_ROWS):
            return examples
        return _taught(job, f"lesson-{number}", job.rehearsal.lesson(passages[number]), trust)

    def _trainable(self, job: Job) -> list[nn.Parameter]:
        in_layers = (parameter for layer in job.model.layers(self.layers) for parameter in layer.parameters())
        return [*in_layers, *(job.model.embeddings() if self.embeddings else [])]


def _taught(job: Job, name: str, examples: Examples, trust: float) -> Examples:
    return job.taught(name, examples, trust=trust, through="guide") if trust else examples
