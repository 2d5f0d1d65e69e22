"""How a direction stands to the data that a model was trained on."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from polygraft.core.errors import InputError
from polygraft.core.evaluation import Exposure, Resource
from polygraft.core.languages import Direction, Language
from polygraft.models.families import Family

TRAINED, TAUGHT = "polygraft_trained", "polygraft_taught"  # keys of config.json, so that a bare checkpoint has them
Trained = Mapping[Direction, int | None]  # with the number of pairs, where it is known
ALIKE = 1.25  # sizes within this ratio share a rank
UNSEEN: dict[tuple[bool, ...], Exposure] = {
    (True, True): "unseen pair",
    (False, True): "unseen source",
    (True, False): "unseen target",
    (False, False): "both unseen",
}


def trained_on(family: Family, written: str | Iterable[str] = ()) -> Trained:
    """From text such as `en-de=4500000,de-en`, or else from what `train` noted. Later lessons count in both cases."""
    parts = (part for each in ([written] if isinstance(written, str) else written) for part in each.split(","))
    given = {name: _count(count, name) for name, _, count in (part.partition("=") for part in parts if part.strip())}
    known = given or getattr(family.config, TRAINED, {})
    taught = dict.fromkeys(getattr(family.config, TAUGHT, []) if known else [])
    return {Direction.parse(name): pairs for name, pairs in (taught | known).items()}


def exposure_of(direction: Direction, trained: Trained) -> Exposure | None:
    """A language is seen if training had it on either side."""
    if not trained:
        return None
    if any(map(direction.matches, trained)):
        return "regular"
    seen: list[Language] = [side for each in trained for side in each]
    return UNSEEN[tuple(any(map(side.matches, seen)) for side in direction)]


def resource_of(direction: Direction, trained: Trained) -> Resource | None:
    """High is the quarter of the directions with the most pairs, and low that with the fewest."""
    sizes = [pairs for pairs in trained.values() if pairs]
    own = next((pairs for each, pairs in trained.items() if each.matches(direction)), None)
    if not own or max(sizes) <= ALIKE * min(sizes):
        return None
    rank = fmean(1 if own > ALIKE * pairs else 0 if pairs > ALIKE * own else 0.5 for pairs in sizes)
    return "high" if rank >= 0.75 else "low" if rank <= 0.25 else "medium"


def _count(written: str, direction: str) -> int | None:
    if written and not written.strip().isdecimal():
        raise InputError(f"'{written}' is not a number of pairs. Write it as {direction}=4500000.")
    return int(written) if written else None
