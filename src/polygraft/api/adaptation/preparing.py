"""From the inputs to a job that a method can run, and the audit that will judge it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from polygraft.api.adaptation.inputs import Inputs
from polygraft.api.lessons import tokenized
from polygraft.core.languages import Language
from polygraft.core.progress import log
from polygraft.core.results import VocabularyAccount
from polygraft.core.runs import Run
from polygraft.data.bitext import Bitext
from polygraft.evaluation.comparing import group_of
from polygraft.evaluation.transcripts import Transcripts
from polygraft.methods.glossary import glossary_lesson
from polygraft.methods.job import Job
from polygraft.models import vocabulary
from polygraft.models.decoding import decoder_for
from polygraft.models.model import Model
from polygraft.retention.audit import Audit, References
from polygraft.retention.passages import Passage, fill
from polygraft.retention.probing import back_translated, probes, watches
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.survey import copied, survey, teachers
from polygraft.retention.writer import Writer
from polygraft.training.engine import Engine

GUARDED = 6  # languages whose splitting new subwords must not change
STUDIED = 200_000  # pairs of a bitext that the vocabulary is audited on


def audit_vocabulary(model: Model, inputs: Inputs, writer: Writer, *, grow: bool) -> vocabulary.Growth:
    texts: dict[Language, list[str]] = {}
    for bitext in [*(lesson.training.sample(STUDIED, 0) for lesson in inputs.lessons), *inputs.glossaries]:
        for language, lines in zip(bitext.direction, (bitext.sources, bitext.targets), strict=True):
            texts.setdefault(language, []).extend(lines)
    if not grow:
        missing = vocabulary.audit(model.family, (line for lines in texts.values() for line in lines))
        return vocabulary.Growth([], VocabularyAccount(missing_characters=missing))
    # The more old text the new subwords are checked against, the less they change how it is split.
    scope, general = inputs.scope, Passage.general(inputs.scope.english, 0)
    if inputs.new_languages:
        fill(writer, scope, [], [(row, scope.watched[:GUARDED]) for row in general.rows], sampled=0)
    for row in general.rows:
        for language in (language for language in row if language not in inputs.new_languages):
            texts.setdefault(language, []).append(row[language])
    return vocabulary.extend(model, texts, inputs.new_languages)


def prepare_job(engine: Engine, inputs: Inputs, writer: Writer, run: Run, seed: int, notes: list[str]) -> Job:
    family = engine.model.family
    bitexts = [lesson.training for lesson in inputs.lessons]
    by_direction = {bitext.direction: bitext for bitext in bitexts}
    bitexts += [glossary_lesson(glossary, by_direction[glossary.direction]) for glossary in inputs.glossaries]
    examples = [tokenized(family, bitext, notes) for bitext in bitexts]
    passages = list(_passages(inputs, seed))
    scope = survey(writer, inputs.scope, passages, seed)
    rehearsal = Rehearsal(family, writer, scope, passages, teachers(writer, scope, passages))
    log.info("Keeping %d languages, and verifying %s", len(rehearsal.scope.weights), _listed(rehearsal))
    for direction in copied(writer, scope, passages):
        notes.append(
            f"The base copies most {direction} sources and does not translate them. If it was only pretrained, as "
            "mbart-large-50 was, its version for translation is the better start."
        )
        log.warning(notes[-1])
    old = [each for lesson in inputs.old for each in (lesson.training, lesson.training.reversed()) if len(each)]
    old = [bitext for bitext in old if rehearsal.scope.keeps(bitext.direction)]
    return Job(engine, bitexts, examples, old, rehearsal, run.work, seed)


def prepare_audit(job: Job, inputs: Inputs, shared: Path, *, rehearsed: bool) -> Audit:
    found = references(inputs, [*(lesson.validation for lesson in inputs.lessons), *inputs.dev], "validation")
    found += [References(lesson.validation, "kept", "human", "old") for lesson in inputs.old]
    found += back_translated(job.rehearsal, {each.bitext.direction for each in found})
    measures = probes(job.engine, job.rehearsal), watches(job.engine, job.rehearsal, found)
    base = Transcripts(shared / "base", partial(decoder_for, inputs.checkpoint))
    return Audit(*measures, found, base, rehearsed, inputs.glossaries)


def references(inputs: Inputs, bitexts: list[Bitext], text: str) -> list[References]:
    scope = inputs.scope
    return [
        References(each, group_of(each.direction, scope.taught, scope.zero_shot), "human", text) for each in bitexts
    ]


def _listed(rehearsal: Rehearsal) -> str:
    return ", ".join(map(str, rehearsal.scope.verified)) or "none"


def _passages(inputs: Inputs, seed: int) -> Iterator[Passage]:
    for lesson in inputs.lessons:
        yield Passage.of_bitext("in-domain", lesson.training, lesson.validation, seed, is_lesson=True)
    yield Passage.general(inputs.scope.english, seed)
    for lesson in inputs.old:
        yield Passage.of_bitext("old", lesson.training, lesson.validation, seed, is_lesson=False)
    for language, lines in inputs.texts.items():
        yield Passage.of_text(f"own {language.name}", language, lines, seed)
