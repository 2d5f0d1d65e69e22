"""Measure a model against the base on held-out text: quickly during training, in full at the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from polygraft.core.languages import Direction
from polygraft.core.results import Evidence, Group, Outcome
from polygraft.data.bitext import Bitext
from polygraft.evaluation.comparing import compare
from polygraft.evaluation.transcripts import Transcripts
from polygraft.retention.passages import HELD_OUT
from polygraft.retention.proxy import bleu_lost, token_drift
from polygraft.training.engine import Engine
from polygraft.training.examples import Examples
from polygraft.training.teaching import sentence_losses

GLIMPSE = 16  # sentences of each probe that are read during training


@dataclass(frozen=True)
class Probe:
    """Held-out sentences of one direction and kind of text, with the base's loss on each."""

    direction: Direction
    text: str
    group: Group
    exposure: float
    examples: Examples
    base_losses: Sequence[float]

    def drift(self, losses: Sequence[float], tokens: Sequence[float]) -> float:
        """Nats a token by which the model does worse than the base, on the first sentences."""
        return (sum(losses) - sum(self.base_losses[: len(losses)])) / sum(tokens)

    def estimate(self, drift: float, rehearsed: bool) -> Outcome:
        lost = bleu_lost(drift, self.exposure, rehearsed=rehearsed)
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
    base: Transcripts
    rehearsed: bool  # whether the method rehearses
    glossaries: Sequence[Bitext] = ()

    def glimpse(self, engine: Engine) -> list[Outcome]:
        return [*self._estimates(engine, self.probes, GLIMPSE), *self._estimates(engine, self.watches, HELD_OUT)]

    def estimates(self, engine: Engine) -> list[Outcome]:
        with engine.working():
            return self._estimates(engine, self.probes, HELD_OUT)

    def measure(self, model: Transcripts, references: Sequence[References]) -> list[Outcome]:
        bitexts = [each.bitext for each in references]
        return [self._compare(*each) for each in zip(references, self.base.of(bitexts), model.of(bitexts), strict=True)]

    def _estimates(self, engine: Engine, probes: Sequence[Probe], size: int) -> list[Outcome]:
        found = zip(probes, drifts(engine, probes, size), strict=True)
        return [probe.estimate(drift, self.rehearsed) for probe, drift in found]

    def _compare(self, references: References, before: list[str], after: list[str]) -> Outcome:
        bitext, group, evidence, text = references
        terms = next((glossary for glossary in self.glossaries if glossary.direction == bitext.direction), None)
        return compare(bitext, before, after, group=group, evidence=evidence, text=text, glossary=terms)


def drifts(engine: Engine, probes: Sequence[Probe], size: int) -> list[float]:
    """Each probe's drift on its first `size` sentences."""
    parts = [Examples(probe.examples.table.slice(0, size), probe.direction) for probe in probes]
    losses, tokens = sentence_losses(engine, parts, token_drift)
    found, start = [], 0
    for probe, part in zip(probes, parts, strict=True):
        rows = slice(start, start := start + len(part))
        found.append(probe.drift(losses[rows].tolist(), tokens[rows].tolist()))
    return found
