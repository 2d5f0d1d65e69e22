"""Choose what the audit measures, and record the base on it before anything is trained."""

from collections.abc import Sequence
from itertools import product

from polygraft.core.languages import Direction
from polygraft.data.bitext import Bitext
from polygraft.retention.audit import Probe, References
from polygraft.retention.passages import HELD_OUT, Passage, fill
from polygraft.retention.proxy import WEAK_DIRECTION, exposure, token_drift
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.survey import strength
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.teaching import sentence_losses, taught

LEAST_SENTENCES = 8  # fewer say nothing about a direction


def probes(base: Engine, rehearsal: Rehearsal) -> list[Probe]:
    """One for each verified direction on each kind of text, but for those that are left free to change there."""
    scope, found = rehearsal.scope, []
    with base.working():
        for passage, direction in product(rehearsal.passages, scope.verified):
            if rehearsal.holds(passage, direction) or not (passage.is_lesson and scope.changes(direction)):
                found.append(_probe(base, rehearsal, passage, direction))
    return [probe for probe in found if probe]


def watches(base: Engine, rehearsal: Rehearsal, references: Sequence[References]) -> list[Probe]:
    """Probes of the likelihood of real translations, which is far cheaper to follow in training than their BLEU."""
    found = []
    with base.working():
        for whole, group, _, text in references:
            bitext, family = whole.sample(HELD_OUT, 0), rehearsal.family
            if group != "supervised" and rehearsal.scope.knows(bitext.direction):
                examples = Examples.encode(family, bitext.direction, bitext.sources, bitext.targets).fitting(family)
                exposed = exposure(max(strength(passage, bitext.direction) for passage in rehearsal.passages))
                found.append(Probe(bitext.direction, text, group, exposed, examples, _losses(base, examples)))
    return [probe for probe in found if len(probe.examples) >= LEAST_SENTENCES]


def back_translated(rehearsal: Rehearsal, covered: set[Direction]) -> list[References]:
    """The validation set's real target sentences, with sources that the base wrote in other languages."""
    scope, found = rehearsal.scope, {}
    for passage in (passage for passage in rehearsal.passages if passage.is_lesson):
        wanted = [each for each in scope.verified_transfer if each.target == passage.given[0] and each not in covered]
        fill(
            rehearsal.writer,
            scope,
            passage.given,
            [(row, [each.source for each in wanted]) for row in passage.held_out],
        )
        for direction in wanted:
            if rows := [row for row in passage.held_out if row.get(direction.source)]:
                bitext = Bitext.of(direction, *([row[side] for row in rows] for side in direction))
                found[direction] = References(bitext, "zero-shot", "back-translated", "validation")
    return list(found.values())


def _probe(base: Engine, rehearsal: Rehearsal, passage: Passage, direction: Direction) -> Probe | None:
    rows = [row for row in passage.held_out[:HELD_OUT] if all(map(row.get, direction))]
    examples = rehearsal.encode((row, direction) for row in rows)
    if len(examples) < min(LEAST_SENTENCES, max(1, len(passage.held_out))):
        return None
    examples = Examples.join(taught(base, examples, through="guide"))
    losses = _losses(base, examples) if rehearsal.pivots(direction) or base.grown_rows else [0.0] * len(examples)
    teacher = rehearsal.teachers.get(passage.given[0]) if passage.is_lesson else None
    exposed = exposure(strength(passage, direction), teacher.bleu if teacher else None)
    exposed *= WEAK_DIRECTION if rehearsal.pivots(direction) else 1
    return Probe(direction, passage.name, "kept", exposed, examples, losses)


def _losses(base: Engine, examples: Examples) -> list[float]:
    return sentence_losses(base, [examples], token_drift)[0].tolist()
