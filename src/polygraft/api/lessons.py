"""The bitexts that a run learns: cleaned, split and tokenized."""

from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, directions
from polygraft.core.progress import log
from polygraft.core.recipe import RunSettings
from polygraft.core.results import CorpusAccount
from polygraft.data import store
from polygraft.data.bitext import Bitext
from polygraft.data.cleaning import prepare
from polygraft.data.reading import read, read_all
from polygraft.data.splitting import split, without
from polygraft.models.families import Family
from polygraft.training.examples import LONGEST, Examples

LEAST_PAIRS = 10
MOST_VALIDATED = 1000  # pairs of a direction


@dataclass(frozen=True)
class Lesson:
    training: Bitext
    validation: Bitext

    @property
    def direction(self) -> Direction:
        return self.training.direction


def directions_of(recipe: RunSettings) -> list[Direction]:
    given = directions(recipe.pair)
    return list(dict.fromkeys([*given, *(each.reversed() for each in given if recipe.both_ways)]))


def references_in(files: list[Path], wanted: list[Direction], option: str) -> dict[Direction, Bitext]:
    found = read_all(files, wanted) if files else {}
    if files and not found:
        read(files, wanted[0])  # says what the files have instead
        raise InputError(f"The --{option} files have no pair for {wanted[0]}. Check their languages.")
    return found


def read_lessons(
    recipe: RunSettings, taught: list[Direction], dev: dict[Direction, Bitext], held_out: list[Bitext], scratch: Path
) -> tuple[list[Lesson], list[CorpusAccount]]:
    lessons: dict[Direction, Lesson] = {}
    accounts = []
    for direction in taught:
        if mirror := lessons.get(direction.reversed()):
            lessons[direction] = Lesson(mirror.training.reversed(), mirror.validation.reversed())
            continue
        dropped = scratch / f"{str(direction).replace(':', '_')}.jsonl"
        bitext, account = prepare(recipe.data, direction, clean=recipe.clean, held_out=held_out, dropped_to=dropped)
        log.info("%s: %d of %d pairs kept", direction, account.kept, account.read)
        for warning in account.warnings:
            log.warning(warning)
        lessons[direction] = with_validation(bitext, dev.get(direction), recipe.seed)
        accounts.append(account)
    held_out = [*held_out, *(lesson.validation for lesson in lessons.values())]
    found = [Lesson(without(lesson.training, held_out), lesson.validation) for lesson in lessons.values()]
    if emptied := [lesson.direction for lesson in found if not len(lesson.training)]:
        raise InputError(f"Every {emptied[0]} pair is also in the validation or test data. Give other --dev or --test.")
    return found, accounts


def with_validation(bitext: Bitext, dev: Bitext | None, seed: int) -> Lesson:
    if dev is not None:
        return Lesson(bitext, dev.sample(MOST_VALIDATED, seed))
    size = min(max(len(bitext) // 25, min(100, len(bitext) // 10)), MOST_VALIDATED // 2)
    lesson = Lesson(*split(bitext, size, seed)) if len(bitext) >= LEAST_PAIRS else None
    if not (lesson and len(lesson.validation)):
        raise InputError(
            f"{bitext.direction} has {len(bitext)} pairs, too few or too alike to set some aside for validation. "
            "Add pairs, or give --dev."
        )
    return lesson


def tokenized(family: Family, bitext: Bitext, notes: list[str]) -> Examples:
    """Tokenized once for a bitext and a way of encoding it, and mapped from the cache after that."""
    limit = min(LONGEST, family.max_length)
    tokenizer = (xxh3_128_hexdigest(family.files[name]) for name in sorted(family.files))
    layout = [encode([""], bitext.direction) for encode in (family.encode_sources, family.encode_targets)]
    encoding = [family.name, family.config.to_json_string(), str(layout), str(limit), *tokenizer]
    path = store.entry([bitext.fingerprint, *encoding], ".arrow")
    parts = (Examples.encode(family, bitext.direction, *sides).fitting(family) for sides in bitext.chunks())
    examples = Examples(Examples.store(parts, path).table, bitext.direction)
    store.trim(keep=path)
    if not len(examples):
        raise InputError(f"Every {bitext.direction} pair has over {limit} tokens. Split the text into sentences.")
    if left_out := len(bitext) - len(examples):
        notes.append(
            f"{left_out} {bitext.direction} pairs have over {limit} tokens on a side, and were not trained on."
        )
        log.warning(notes[-1])
    return examples
