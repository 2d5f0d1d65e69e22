"""One model's result in one direction, with whatever is to stand beside it."""

from dataclasses import dataclass, field
from functools import partial

from polygraft import team
from polygraft.core.evaluation import DirectionResult
from polygraft.core.languages import Direction, Language
from polygraft.core.results import Group, Score
from polygraft.data.bitext import Bitext
from polygraft.evaluation.comparing import compare
from polygraft.evaluation.decoding import hypotheses
from polygraft.evaluation.exposure import Trained, exposure_of, resource_of
from polygraft.evaluation.scores import score
from polygraft.models.decoding import Decoder
from polygraft.translation import route, translate_lines


@dataclass(frozen=True)
class Bridge:
    """A way through a third language, by one model twice or by two."""

    language: Language
    decoders: tuple[Decoder, Decoder]

    def legs(self, direction: Direction) -> list[tuple[Decoder, Direction]]:
        """None where the language is one of the ends, or a model lacks its leg."""
        legs = list(zip(self.decoders, route(direction, self.language), strict=False))
        return legs if len(legs) == 2 and all(decoder.family.supports(leg) for decoder, leg in legs) else []


@dataclass(frozen=True)
class Examiner:
    decoder: Decoder
    trained: Trained = field(default_factory=dict)
    baseline: Decoder | None = None
    beam: int = 1
    pivot: Language | None = None  # in place of the direct way
    bridge: Bridge | None = None  # beside it
    delivered: bool = False  # whether to score what `translate` gives, or the bare checkpoint

    def is_open(self, direction: Direction, decoder: Decoder | None = None) -> bool:
        return all(map((decoder or self.decoder).family.supports, route(direction, self.pivot)))

    def result(self, bitext: Bitext, group: Group | None = None, terms: Bitext | None = None) -> DirectionResult:
        direction, after = bitext.direction, self._translate(self.decoder, bitext)
        if self.baseline and self.is_open(direction, self.baseline):
            before = self._translate(self.baseline, bitext)
            found = compare(bitext, before, after, group=group or "kept", evidence="human", text="test", glossary=terms)
            scores = {
                "score": found.after,
                "baseline": found.before,
                "change": found.change,
                "interval": found.interval,
            }
        else:
            scores = {"score": score(after, bitext, terms)}
        labels = {"exposure": exposure_of(direction, self.trained), "resource": resource_of(direction, self.trained)}
        what = {"direction": str(direction), "group": group, "sentences": len(bitext)}
        return DirectionResult.model_validate({**what, **scores, **labels, "pivoted": self._bridged(bitext, terms)})

    def _bridged(self, bitext: Bitext, terms: Bitext | None) -> Score | None:
        if not (legs := self.bridge and self.bridge.legs(bitext.direction)):
            return None
        texts = bitext.sources
        for decoder, leg in legs:
            texts = self._translate(decoder, Bitext.of(leg, texts, texts))
        return score(texts, bitext, terms)

    def _translate(self, decoder: Decoder, bitext: Bitext) -> list[str]:
        if self.delivered:
            deliver = partial(translate_lines, decoder, direction=bitext.direction, beam=self.beam, pivot=self.pivot)
            return team.divided(lambda lines: list(deliver(lines)), bitext.sources)
        return hypotheses(decoder, bitext, self.beam, self.pivot)
