"""Make the model to start from, and run the phases on it."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from polygraft import team
from polygraft.api.lessons import tokenized
from polygraft.api.pretraining.inputs import Inputs
from polygraft.core.files import whole, write_text
from polygraft.core.progress import log
from polygraft.core.results import Curve
from polygraft.core.training import TrainingRecipe
from polygraft.data.sampling import lines_by_language
from polygraft.methods.job import Job
from polygraft.methods.multilingual import Multilingual
from polygraft.models.decoding import eager_decoder
from polygraft.models.families.nllb import label_for
from polygraft.models.fresh import subwords
from polygraft.models.fresh.network import write_fresh
from polygraft.modules.plugin import Plugin
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.scope import Scope
from polygraft.retention.writer import Writer
from polygraft.training.engine import Engine
from polygraft.training.loop import train
from polygraft.training.monitor import Reading
from polygraft.training.teaching import mean_loss

VALIDATED = 3000  # pairs at each check, over all directions


@dataclass
class Learnt:
    methods: list[Multilingual] = field(default_factory=list)  # with their options resolved
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plugin: Plugin | None = None


def make_fresh(recipe: TrainingRecipe, inputs: Inputs, folder: Path) -> None:
    if folder.exists():
        return
    log.info("Learning the vocabulary")
    lines = lines_by_language([each.training for each in inputs.lessons], recipe.vocabulary.temperature, recipe.seed)
    learnt = subwords.learn({label_for(language): own for language, own in lines.items()}, recipe.vocabulary)
    with whole(folder) as scratch:
        write_fresh(scratch, recipe, learnt, list(map(label_for, inputs.languages)))


def run_phases(engine: Engine, inputs: Inputs, folder: Path, seed: int) -> Learnt:
    model, learnt, bitexts = engine.model, Learnt(), [lesson.training for lesson in inputs.lessons]
    examples = [tokenized(model.family, bitext, learnt.notes) for bitext in bitexts]
    scope = Scope.plan(model.family, [bitext.direction for bitext in bitexts])
    rehearsal = Rehearsal(model.family, Writer(partial(eager_decoder, model), folder), scope, [], {})  # of no text
    for number, asked in enumerate(inputs.methods):
        is_fresh = not (number or inputs.start)
        job = Job(engine, bitexts, examples, [], rehearsal, folder / f"phase-{number}", seed, is_fresh)
        learnt.methods.append(method := _resolved(asked, job))
        validation = [
            job.encoded(each.validation.sample(-(-VALIDATED // len(bitexts)), seed)) for each in inputs.lessons
        ]
        for count, stage in enumerate(method.stages(job)):
            monitor = partial(lambda parts: Reading(mean_loss(engine, *parts)), validation)
            learnt.curves += train(engine, stage, monitor, job.folder / f"stage-{count}", seed).curves_of(stage)
        learnt.plugin = job.plugin or learnt.plugin
    return learnt


def _resolved(method: Multilingual, job: Job) -> Multilingual:
    """Chosen once. A resumed run keeps them, even on a machine that would choose others."""
    if not team.agreed((path := job.folder / "options.json").exists()):
        team.once(write_text, path, method.resolved(job).model_dump_json())
    return method.model_validate_json(path.read_bytes())
