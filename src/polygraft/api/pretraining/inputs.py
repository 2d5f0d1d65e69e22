"""Everything that `train` reads, checked before any long work."""

from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from polygraft.api.lessons import Lesson, directions_of, read_lessons, references_in
from polygraft.core.errors import InputError, suggest
from polygraft.core.files import digest
from polygraft.core.languages import Direction, Language
from polygraft.core.recipe import FILE_SETTINGS, MACHINE_SETTINGS, validated
from polygraft.core.results import CorpusAccount
from polygraft.core.training import TrainingRecipe
from polygraft.data.bitext import Bitext
from polygraft.data.reading import languages_in
from polygraft.evaluation.planning import overview
from polygraft.evaluation.scores import check_scorable
from polygraft.methods.multilingual import Multilingual
from polygraft.methods.registry import METHODS
from polygraft.models.checkpoint import weight_files
from polygraft.models.fresh import volt
from polygraft.models.fresh.network import heads_of
from polygraft.models.loading import load_family, locate


@dataclass(frozen=True)
class Inputs:
    methods: list[Multilingual]
    lessons: list[Lesson]
    accounts: list[CorpusAccount]
    test: list[Bitext]
    languages: list[Language]  # that get a tag
    start: Path | None  # the checkpoint to go on from

    def identity(self, recipe: TrainingRecipe) -> dict[str, object]:
        """What makes a run this run, with content in place of paths."""
        settings = recipe.model_dump(mode="json", exclude={*FILE_SETTINGS, *MACHINE_SETTINGS, "format"})
        return settings | {
            "command": "train",
            "model": self.start and digest(weight_files(self.start)),
            "phases": [{each.name: each.model_dump(mode="json", exclude_defaults=True)} for each in self.methods],
            "data": [part.fingerprint for lesson in self.lessons for part in (lesson.training, lesson.validation)],
            "test": [bitext.fingerprint for bitext in self.test],
        }


def read_inputs(recipe: TrainingRecipe, scratch: Path) -> Inputs:
    methods, trained = _methods(recipe), _directions(recipe)
    spare = [Language.parse(name) for each in recipe.spare_languages for name in each.split(",")]
    _check_start(recipe, trained)
    dev = references_in(recipe.dev, trained, "dev")
    sides = list(dict.fromkeys(side for direction in trained for side in direction))
    tested = [next(filter(each.matches, sides), each) for each in languages_in(recipe.test)] if recipe.test else []
    test = references_in(recipe.test, list(dict.fromkeys([*trained, *overview(tested)])), "test")
    for direction in test or trained:
        check_scorable(direction.target)
    lessons, accounts = read_lessons(recipe, trained, dev, [*test.values(), *dev.values()], scratch)
    start = locate(recipe.model) if recipe.model else None
    return Inputs(methods, lessons, accounts, list(test.values()), list(dict.fromkeys([*sides, *spare])), start)


def _methods(recipe: TrainingRecipe) -> list[Multilingual]:
    kinds, methods = {name: kind for name, kind in METHODS.items() if issubclass(kind, Multilingual)}, []
    for number, phase in enumerate(recipe.phases, 1):
        if (kind := kinds.get(phase.method.lower())) is None:
            hint = suggest(phase.method, kinds)
            raise InputError(f"Phase {number}: train has no method '{phase.method}'.{hint} It has {', '.join(kinds)}.")
        methods.append(validated(kind, phase.model_extra or {}, f"phase {number}"))
        methods[-1].check()
    if len(attaching := [method.name for method in methods if method.saves_plugin]) > 1:
        raise InputError(f"{attaching[0]} and {attaching[1]} both add modules, and a model holds one kind. Choose one.")
    if not (recipe.model or getattr(methods[0], "joint", True)):
        raise InputError(
            f"Phase 1, {methods[0].name}, would leave the shared weights random. "
            "Give it 'joint: true', put a 'multilingual' phase before it, or name a 'model' to go on from."
        )
    return methods


def _directions(recipe: TrainingRecipe) -> list[Direction]:
    if recipe.pair:
        return directions_of(recipe)
    if not recipe.layout:
        raise InputError("The recipe names no directions. Give 'pair: [en-de, en-fr]' or 'layout: english-centric'.")
    languages, centre = languages_in(recipe.data), Language.parse(recipe.centre)
    found = [Direction(*pair) for pair in permutations(languages, 2) if not pair[0].matches(pair[1])]
    sides = {"english-centric": ("source", "target"), "one-to-many": ("source",), "many-to-one": ("target",)}
    if wanted := sides.get(recipe.layout):
        found = [each for each in found if any(centre.matches(getattr(each, side)) for side in wanted)]
    if not (found := list(references_in(recipe.data, found, "data")) if found else []):
        raise InputError(
            f"The data has {', '.join(map(str, languages)) or 'no named language'}, and so no {recipe.layout} "
            f"direction around {centre}. Name another 'centre', or the directions with 'pair'."
        )
    return found


def _check_start(recipe: TrainingRecipe, trained: list[Direction]) -> None:
    if not recipe.model:
        heads_of(recipe.network)
        if isinstance(recipe.vocabulary.size, str):
            volt.check()
        return
    family = load_family(recipe.model)
    for direction in trained:
        family.check(direction)
