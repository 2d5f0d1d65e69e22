"""Score a model against references, and against a baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from polygraft import team
from polygraft.api.opening import open_decoder
from polygraft.core.errors import InputError
from polygraft.core.evaluation import Evaluation
from polygraft.core.languages import Direction, Language, directions
from polygraft.core.progress import log, progress
from polygraft.core.results import Group
from polygraft.core.runs import Run
from polygraft.data.bitext import Bitext
from polygraft.data.reading import Data, languages_in, read, read_all
from polygraft.evaluation import check_scorable
from polygraft.evaluation.examiner import Bridge, Examiner
from polygraft.evaluation.exposure import trained_on
from polygraft.evaluation.planning import around, overview
from polygraft.translation import route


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
    trained: str | Iterable[str] | None = None,
    beside_pivot: str | None = None,
    pivot_models: Sequence[str | Path] | None = None,
) -> Evaluation:
    """Score `pair` and, in an n-way set, the zero-shot and old directions around it, unless `only` is set.

    A run's own directions stand in for `pair`. `sample` limits the sentences of each direction. The scores are those of
    the bare checkpoint, or with `delivered` those of `translate`. `pivot` and `beam` apply to the baseline too.
    `trained`, as `en-de=4500000,de-en`, labels directions by the model's training data. `beside_pivot` also scores the
    way through that language, by the model itself or by two `pivot_models`.
    """
    for name, value in (("beam size", beam), ("sample size", sample)):
        if value is not None and value < 1:
            raise InputError(f"The {name} is {value}. Give 1 or more.")
    if (pivot and beside_pivot) or (pivot_models and (len(pivot_models) != 2 or not beside_pivot)):
        raise InputError("Give either --pivot, or --beside-pivot with no or two --pivot-models.")
    asked, through = directions(pair or ()), Language.parse(pivot) if pivot else None
    team.join()
    data = list(data) if isinstance(data, Iterator) else data  # it is read more than once
    languages = languages_in(data) if not only else []
    decoder, other = open_decoder(model), open_decoder(baseline) if baseline else None
    first, second = map(open_decoder, pivot_models) if pivot_models else (decoder, decoder)
    bridge = Bridge(Language.parse(beside_pivot), (first, second)) if beside_pivot else None
    examiner = Examiner(decoder, trained_on(decoder.family, trained or ()), other, beam, through, bridge, delivered)
    supervised = asked or _taught(model)
    plan = _around(supervised, languages) if supervised else dict.fromkeys(overview(languages, examiner.trained))
    bitexts = _bitexts(data, plan, asked, examiner)
    terms = read_all(glossary, bitexts) if glossary else {}
    if glossary and not terms:
        raise InputError(f"The glossary has no terms for {next(iter(bitexts))}. Name its columns for the languages.")
    results = []
    with progress("Scoring", len(bitexts)) as advance:
        for direction, bitext in bitexts.items():
            chosen = bitext.sample(sample or len(bitext), seed=0)
            results.append(examiner.result(chosen, plan[direction], terms.get(direction)))
            advance(1)
    names = {"model": str(model), "baseline": str(baseline) if baseline else None}
    return Evaluation.model_validate(
        {**names, "beam": beam, "pivot": pivot, "delivered": delivered, "directions": results}
    )


def _taught(model: str | Path) -> list[Direction]:
    """The directions that a run was adapted to, or none for any other model."""
    folder = Path(model).expanduser()
    run = Run(folder.parent if folder.name == "model" else folder)
    return directions(run.report.directions) if run.command == "adapt" else []


def _around(supervised: Sequence[Direction], languages: Sequence[Language]) -> Mapping[Direction, Group | None]:
    has_pair = any(all(any(map(side.matches, languages)) for side in direction) for direction in supervised)
    return around(supervised, [] if has_pair and len(languages) == 2 else languages)


def _bitexts(
    data: Data, plan: Iterable[Direction], asked: Sequence[Direction], examiner: Examiner
) -> dict[Direction, Bitext]:
    """The planned directions that the data and the model have. One that the user asked for has to be among them."""
    for leg in (leg for direction in asked for leg in route(direction, examiner.pivot)):
        examiner.decoder.family.check(leg)
    bitexts = read_all(data, list(filter(examiner.is_open, plan)))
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
