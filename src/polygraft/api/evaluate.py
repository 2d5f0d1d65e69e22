"""Score a model against references, and against a baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from polygraft import team
from polygraft.api.opening import open_decoder
from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language, directions
from polygraft.core.progress import log, progress
from polygraft.core.results import Group, Report
from polygraft.data.bitext import Bitext
from polygraft.data.reading import Data, languages_in, read, read_all
from polygraft.evaluation import check_scorable, compare, hypotheses, score
from polygraft.evaluation.planning import around, overview
from polygraft.evaluation.results import DirectionResult, Evaluation
from polygraft.models.decoding import Decoder
from polygraft.models.families import Family
from polygraft.translation import route, translate_lines


def evaluate(
    model: str | Path,
    data: Data,
    *,
    pair: str | Iterable[str] | None = None,
    baseline: str | Path | None = None,
    pivot: str | None = None,
    beam: int = 1,
    glossary: Data | None = None,
    only: bool = False,
    sample: int | None = None,
    delivered: bool = False,
) -> Evaluation:
    """Score `pair` and, in an n-way set, the zero-shot and old directions around it, unless `only` is set.

    A run's own directions stand in for `pair`. `sample` limits the sentences of each direction. The scores are those of
    the bare checkpoint, or with `delivered` those of `translate`. `pivot` and `beam` apply to the baseline too.
    """
    for name, value in (("beam size", beam), ("sample size", sample)):
        if value is not None and value < 1:
            raise InputError(f"The {name} is {value}. Give 1 or more.")
    asked, way = directions(pair or ()), _Way(beam, Language.parse(pivot) if pivot else None, delivered)
    team.join()
    data = list(data) if isinstance(data, Iterator) else data  # it is read more than once
    languages = languages_in(data) if not only else []
    decoder, other = open_decoder(model), open_decoder(baseline) if baseline else None
    plan = _plan(asked or _taught(model), languages)
    bitexts = _bitexts(data, plan, asked, decoder.family, way)
    terms = read_all(glossary, bitexts) if glossary else {}
    if glossary and not terms:
        raise InputError(f"The glossary has no terms for {next(iter(bitexts))}. Name its columns for the languages.")
    results = []
    with progress("Scoring", len(bitexts)) as advance:
        for direction, bitext in bitexts.items():
            chosen = bitext.sample(sample or len(bitext), seed=0)
            results.append(_result(chosen, plan[direction], decoder, other, way, terms.get(direction)))
            advance(1)
    names = {"model": str(model), "baseline": str(baseline) if baseline else None}
    return Evaluation.model_validate(
        {**names, "beam": beam, "pivot": pivot, "delivered": delivered, "directions": results}
    )


@dataclass(frozen=True)
class _Way:
    """How sources become hypotheses."""

    beam: int
    pivot: Language | None
    delivered: bool

    def is_open(self, family: Family, direction: Direction) -> bool:
        return all(map(family.supports, route(direction, self.pivot)))

    def translate(self, decoder: Decoder, bitext: Bitext) -> list[str]:
        if self.delivered:
            deliver = partial(translate_lines, decoder, direction=bitext.direction, beam=self.beam, pivot=self.pivot)
            return team.divided(lambda lines: list(deliver(lines)), bitext.sources)
        return hypotheses(decoder, bitext, self.beam, self.pivot)


def _taught(model: str | Path) -> list[Direction]:
    """The directions that a run was adapted to, or none for any other model."""
    folder = Path(model).expanduser()
    path = (folder.parent if folder.name == "model" else folder) / "report.json"
    try:
        return directions(Report.model_validate_json(path.read_bytes()).directions) if path.is_file() else []
    except ValidationError as error:
        raise InputError(f"{path} is not a report of this Polygraft. Name the direction with --pair.") from error


def _plan(supervised: Sequence[Direction], languages: Sequence[Language]) -> Mapping[Direction, Group | None]:
    if not supervised:
        return dict.fromkeys(overview(languages))
    has_pair = any(all(any(map(side.matches, languages)) for side in direction) for direction in supervised)
    return around(supervised, [] if has_pair and len(languages) == 2 else languages)


def _bitexts(
    data: Data, plan: Iterable[Direction], asked: Sequence[Direction], family: Family, way: _Way
) -> dict[Direction, Bitext]:
    """The planned directions that the data and the model have. One that the user asked for has to be among them."""
    for leg in (leg for direction in asked for leg in route(direction, way.pivot)):
        family.check(leg)
    bitexts = read_all(data, [direction for direction in plan if way.is_open(family, direction)])
    bitexts |= {direction: read(data, direction) for direction in asked if direction not in bitexts}  # says why not
    if not bitexts:
        found = ", ".join(map(str, languages_in(data)[:12])) or "no language that can be told from its names"
        raise InputError(
            f"There is nothing to score this model on: the data has {found}. Name a direction with --pair."
        )
    for direction in bitexts:
        check_scorable(direction.target)
    if len(bitexts) > max(1, len(asked)):
        log.info("Scoring %d directions. --pair with --only scores just those named.", len(bitexts))
    return bitexts


def _result(
    bitext: Bitext, group: Group | None, decoder: Decoder, baseline: Decoder | None, way: _Way, terms: Bitext | None
) -> DirectionResult:
    what = {"direction": str(bitext.direction), "group": group, "sentences": len(bitext)}
    after = way.translate(decoder, bitext)
    if baseline is None or not way.is_open(baseline.family, bitext.direction):
        return DirectionResult.model_validate({**what, "score": score(after, bitext, terms)})
    before = way.translate(baseline, bitext)
    outcome = compare(bitext, before, after, group=group or "kept", evidence="human", text="test", glossary=terms)
    return DirectionResult.model_validate(
        {
            **what,
            "score": outcome.after,
            "baseline": outcome.before,
            "change": outcome.change,
            "interval": outcome.interval,
        }
    )
