"""Everything that a run reads, checked before any long work."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from polygraft.api.adaptation.memory import Memory
from polygraft.api.lessons import MOST_VALIDATED, Lesson, directions_of, read_lessons, references_in, with_validation
from polygraft.core.errors import InputError
from polygraft.core.files import digest
from polygraft.core.languages import Direction, Language, directions
from polygraft.core.recipe import FILE_SETTINGS, MACHINE_SETTINGS, Recipe
from polygraft.core.results import CorpusAccount
from polygraft.data.bitext import Bitext
from polygraft.data.reading import read_monolingual
from polygraft.data.splitting import without
from polygraft.evaluation.scores import check_scorable
from polygraft.models.checkpoint import weight_files
from polygraft.models.families import Family
from polygraft.models.loading import load_family, locate
from polygraft.retention.scope import Scope


@dataclass(frozen=True)
class Inputs:
    checkpoint: Path
    scope: Scope
    new_languages: list[Language]
    lessons: list[Lesson]
    accounts: list[CorpusAccount]
    old: list[Lesson]  # human translations in directions to keep: the user's, and those of earlier runs
    dev: list[Bitext]  # in directions that are not taught
    test: list[Bitext]
    texts: dict[Language, list[str]]  # to rehearse on
    glossaries: list[Bitext]
    memory: Memory

    @cached_property
    def base_digest(self) -> str:
        return digest(weight_files(self.checkpoint))

    def identity(self, recipe: Recipe) -> dict[str, object]:
        """What makes a run this run, with content in place of paths, so that it can move between machines."""
        bitexts = {
            "data": [part for lesson in self.lessons for part in (lesson.training, lesson.validation)],
            "old": [lesson.training for lesson in self.old],
            "dev": self.dev,
            "test": self.test,
            "glossary": self.glossaries,
        }
        settings = recipe.model_dump(mode="json", exclude={*FILE_SETTINGS, *MACHINE_SETTINGS, "format"})
        if recipe.method.endswith(".py"):
            settings["method"] = digest([Path(recipe.method)])
        settings |= {"model": self.base_digest}
        settings |= {"rehearse": [xxh3_128_hexdigest("\n".join(lines).encode()) for lines in self.texts.values()]}
        return settings | {name: [bitext.fingerprint for bitext in found] for name, found in bitexts.items()}


def read_inputs(recipe: Recipe, scratch: Path) -> Inputs:
    """`scratch` receives the pairs that cleaning drops."""
    taught = directions_of(recipe)
    keep, zero_shot = directions(recipe.keep), directions(recipe.zero_shot)
    family = load_family(recipe.model)
    new = _new_languages(recipe.add_language, taught, family)
    _check_directions(family, [*taught, *zero_shot], keep, new)
    checkpoint = locate(recipe.model)
    memory = Memory.of(family, checkpoint)
    inherited = [direction for direction in memory.taught if direction not in taught]
    scope = Scope.plan(family, taught, keep=keep, zero_shot=zero_shot, inherited=inherited, new=new, seed=recipe.seed)

    scored = [each for each in dict.fromkeys([*taught, *scope.verified_transfer, *scope.verified]) if _scorable(each)]
    test, dev = (references_in(getattr(recipe, name), scored, name) for name in ("test", "dev"))
    old = [with_validation(bitext, None, recipe.seed) for bitext in _old_bitexts(recipe.old, scope).values()]
    old += [lesson for lesson in memory.lessons if _scorable(lesson.direction)]
    held_out = [*test.values(), *dev.values(), *(lesson.validation for lesson in old)]
    lessons, accounts = read_lessons(recipe, taught, dev, held_out, scratch)
    held_out += [lesson.validation for lesson in lessons]
    return Inputs(
        checkpoint=checkpoint,
        scope=scope,
        new_languages=new,
        lessons=lessons,
        accounts=accounts,
        old=[Lesson(without(lesson.training, held_out), lesson.validation) for lesson in old],
        dev=[bitext.sample(MOST_VALIDATED, recipe.seed) for each, bitext in dev.items() if each not in taught],
        test=list(test.values()),
        texts=_texts(recipe.rehearse, scope),
        glossaries=list(references_in(recipe.glossary, taught, "glossary").values()),
        memory=memory,
    )


def _new_languages(names: list[str], taught: list[Direction], family: Family) -> list[Language]:
    sides, new = {side for direction in taught for side in direction}, []
    for name in (part for each in names for part in each.split(",")):
        language = next(filter(Language.parse(name).matches, sides), None)
        if language is None:
            raise InputError(f"--add-language names {name}, which no --pair has. Add a pair to learn it from.")
        if language in family.sources and language in family.targets and family.tag(language) is not None:
            raise InputError(f"This model already has {language.name}. Leave out --add-language {name}.")
        new.append(language)
    return new


def _check_directions(family: Family, changing: list[Direction], keep: list[Direction], new: list[Language]) -> None:
    for source, target in changing:
        check_scorable(target)
        known = [side if side not in new else None for side in (source, target)]
        if any(known):  # a new language stands in as one that the model has
            stand_ins = (family.sources or [source])[0], (family.targets or [target])[0]
            family.check(Direction(known[0] or stand_ins[0], known[1] or stand_ins[1]))
    for direction in keep:
        family.check(direction)


def _scorable(direction: Direction) -> bool:
    """A missing tokenizer for a language that the user never named is no reason to stop."""
    try:
        check_scorable(direction.target)
    except InputError:
        return False
    return True


def _old_bitexts(files: list[Path], scope: Scope) -> dict[Direction, Bitext]:
    """One bitext for each pair of languages: rehearsal uses it both ways."""
    found: dict[Direction, Bitext] = {}
    for direction, bitext in references_in(files, scope.verified, "old").items():
        if direction.reversed() not in found and _scorable(direction):
            found[direction] = bitext
    return found


def _texts(files: list[Path], scope: Scope) -> dict[Language, list[str]]:
    texts = {}
    for language, lines in (read_monolingual(files) if files else {}).items():
        known = next(filter(language.matches, scope.weights), None)
        if known is None:
            raise InputError(
                f"--rehearse has {language.name} text, but no kept direction has {language}. Leave it out."
            )
        texts[known] = lines
    return texts
