"""Measure a model against the base on held-out text: quickly during training, in full at the end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from polygraft.core.languages import Direction
from polygraft.core.results import Evidence, Group, Outcome
from polygraft.data.bitext import Bitext
from polygraft.evaluation.comparing import compare
from polygraft.evaluation.decoding import hypotheses
from polygraft.models.decoding import Decoder
from polygraft.retention.passages import HELD_OUT, Passage, fill
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.survey import strength
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.teaching import sentence_losses, taught

# BLEU lost, as a share of the round trip's BLEU, for each nat a token of drift. benchmarks/calibration.py fits it.
SLOPE = 0.5
GLIMPSE = 16  # sentences of each probe that are read during training


@dataclass(frozen=True)
class Probe:
    """Held-out sentences of one direction and kind of text, with the base's loss on each."""

    direction: Direction
    text: str
    group: Group
    strength: float
    examples: Examples
    base_losses: Sequence[float]

    def drift(self, losses: Sequence[float], tokens: Sequence[float]) -> float:
        """Nats a token by which the model does worse than the base, on the first sentences."""
        return (sum(losses) - sum(self.base_losses[: len(losses)])) / sum(tokens)

    def estimate(self, drift: float) -> Outcome:
        lost = self.strength * -math.expm1(-SLOPE * max(0.0, drift))
        name, size = str(self.direction), len(self.examples)
        return Outcome(
            direction=name, group=self.group, evidence="agreement", text=self.text, sentences=size, change=-lost
        )


class References(NamedTuple):
    """Held-out sentences whose translations people wrote, so that BLEU can be measured."""

    bitext: Bitext
    group: Group
    evidence: Evidence
    text: str


@dataclass
class Audit:
    probes: list[Probe]  # of agreement with the base
    watches: list[Probe]  # stand in for the references during training, by their likelihood
    references: list[References]
    open_base: Callable[[], Decoder]
    glossaries: Sequence[Bitext] = ()
    _before: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def prepare(
        cls, base: Engine, rehearsal: Rehearsal, human: Sequence[References], open_base: Callable[[], Decoder]
    ) -> "Audit":
        references = [*human, *_back_translated(rehearsal, {each.bitext.direction for each in human})]
        with base.working():
            watches = [
                _watch(base, rehearsal, each)
                for each in references
                if each.group != "supervised" and rehearsal.scope.knows(each.bitext.direction)
            ]
        watches = [watch for watch in watches if len(watch.examples)]
        return cls(cls.probes_of(base, rehearsal), watches, references, open_base)

    @staticmethod
    def probes_of(base: Engine, rehearsal: Rehearsal) -> list[Probe]:
        with base.working():
            return [probe for passage in rehearsal.passages for probe in _probes(base, rehearsal, passage)]

    def glimpse(self, engine: Engine) -> list[Outcome]:
        return [*_estimates(engine, self.probes, GLIMPSE), *_estimates(engine, self.watches, HELD_OUT)]

    def estimates(self, engine: Engine) -> list[Outcome]:
        with engine.working():
            return _estimates(engine, self.probes, HELD_OUT)

    def measure(self, decoder: Decoder, references: Sequence[References]) -> list[Outcome]:
        if unseen := [each.bitext for each in references if each.bitext.fingerprint not in self._before]:
            base = self.open_base()
            for bitext in unseen:
                known = base.family.supports(bitext.direction)
                self._before[bitext.fingerprint] = hypotheses(base, bitext) if known else [""] * len(bitext)
            del base
        return [self._compare(each, hypotheses(decoder, each.bitext)) for each in references]

    def _compare(self, references: References, after: list[str]) -> Outcome:
        bitext, group, evidence, text = references
        terms = next((glossary for glossary in self.glossaries if glossary.direction == bitext.direction), None)
        return compare(
            bitext, self._before[bitext.fingerprint], after, group=group, evidence=evidence, text=text, glossary=terms
        )


def drifts(engine: Engine, probes: Sequence[Probe], size: int) -> list[float]:
    """Each probe's drift on its first `size` sentences. They go through the model together, to fill the batches."""
    parts = [Examples(probe.examples.table.slice(0, size)) for probe in probes]
    losses, tokens = sentence_losses(engine, Examples.join(parts))
    found, start = [], 0
    for probe, part in zip(probes, parts, strict=True):
        rows = slice(start, start := start + len(part))
        found.append(probe.drift(losses[rows].tolist(), tokens[rows].tolist()))
    return found


def _estimates(engine: Engine, probes: Sequence[Probe], size: int) -> list[Outcome]:
    return [probe.estimate(drift) for probe, drift in zip(probes, drifts(engine, probes, size), strict=True)]


def _probes(base: Engine, rehearsal: Rehearsal, passage: Passage) -> list[Probe]:
    scope, probes = rehearsal.scope, []
    for direction in scope.verified:
        rows = [row for row in passage.held_out[:HELD_OUT] if all(map(row.get, direction))]
        examples = rehearsal.encode((row, direction) for row in rows)
        if len(examples) and not (passage.is_lesson and scope.changes(direction)):
            examples = Examples.join(taught(base, examples, through="guide"))
            losses = (
                sentence_losses(base, examples)[0].tolist() if rehearsal.pivots(direction) else [0.0] * len(examples)
            )
            probes.append(Probe(direction, passage.name, "kept", strength(passage, direction), examples, losses))
    return probes


def _watch(base: Engine, rehearsal: Rehearsal, references: References) -> Probe:
    bitext, family = references.bitext.sample(HELD_OUT, 0), rehearsal.family
    examples = Examples.encode(family, bitext.direction, bitext.sources, bitext.targets).fitting(family)
    level = max(strength(passage, bitext.direction) for passage in rehearsal.passages)
    losses = sentence_losses(base, examples)[0].tolist()
    return Probe(bitext.direction, references.text, references.group, level, examples, losses)


def _back_translated(rehearsal: Rehearsal, covered: set[Direction]) -> list[References]:
    """The validation set's real target sentences, with sources that the base wrote in other languages."""
    scope, found = rehearsal.scope, {}
    for passage in (passage for passage in rehearsal.passages if passage.is_lesson):
        wanted = [each for each in scope.verified_transfer if each.target == passage.given[0] and each not in covered]
        fill(rehearsal.writer, scope, passage, [(row, [each.source for each in wanted]) for row in passage.held_out])
        for direction in wanted:
            if rows := [row for row in passage.held_out if row.get(direction.source)]:
                bitext = Bitext.of(direction, *([row[side] for row in rows] for side in direction))
                found[direction] = References(bitext, "zero-shot", "back-translated", "validation")
    return list(found.values())
