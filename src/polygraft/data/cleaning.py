"""Read a bitext, clean it, and account for every pair that is left out."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from polygraft.core.errors import InputError
from polygraft.core.files import whole
from polygraft.core.languages import Direction
from polygraft.core.results import CorpusAccount, Dropped
from polygraft.data import identify, rules, store
from polygraft.data.alignment import slips
from polygraft.data.bitext import Bitext
from polygraft.data.reading import Data, no_pairs
from polygraft.data.rows import Reason
from polygraft.data.rules import Reasons
from polygraft.data.sources import inputs
from polygraft.data.splitting import overlaps
from polygraft.data.table import Table
from polygraft.data.writing import write_records

EXAMPLES = 3
EXAMPLE_CHARACTERS = 300
MAX_SLIPS = 5
SUSPECT_SHARE = 0.15  # a dialect or an unusual spelling can mislead the identifier

Place = Callable[[int], str]


def prepare(
    data: Data,
    direction: Direction,
    *,
    clean: bool = True,
    held_out: Sequence[Bitext] = (),
    dropped_to: Path | None = None,
    may_be_untranslated: bool = False,
) -> tuple[Bitext, CorpusAccount]:
    """The pairs to train on, and the account of the rest, which are saved at `dropped_to`.

    Without `clean`, only rows that are no pair are left out: those with an empty side, unfinished or malformed.
    """
    given = inputs(data)
    table = Table.read(given, [direction])
    rows, flaws, indices = table.rows(direction)
    if flaws.all():
        if not (may_be_untranslated and len(flaws)):
            raise no_pairs(given, table, direction)
        table.warnings.append(str(no_pairs(given, table, direction)))
        clean = False

    def place(row: int) -> str:
        return table.place(indices[row])

    reasons = flaws.copy()
    if clean:
        sound = np.flatnonzero(flaws == Reason.NONE)
        reasons[sound] = _judge(rows.take(sound), held_out)
    kept = rows.take(np.flatnonzero(reasons == Reason.NONE))
    account = CorpusAccount(
        direction=str(direction),
        read=len(rows),
        kept=len(kept),
        dropped=list(_dropped(rows, reasons, place)),
        warnings=[*table.warnings, *_slips(rows, place), *(_doubts(direction, reasons) if clean else ())],
    )
    if not flaws.all():
        _check(account, reasons, direction)
    if dropped_to:
        write_records(dropped_to, _dropped_records(rows, reasons, place))
    return kept, account


def _judge(bitext: Bitext, held_out: Sequence[Bitext]) -> Reasons:
    reasons = _cached([bitext.fingerprint], lambda: rules.judge(bitext))

    def with_overlap() -> Reasons:
        left = np.flatnonzero(reasons == Reason.NONE)
        reasons[left[overlaps(bitext.take(left), held_out)]] = Reason.HELD_OUT_OVERLAP
        return reasons

    return _cached([each.fingerprint for each in (bitext, *held_out)], with_overlap) if held_out else reasons


def _cached(ingredients: Sequence[str], compute: Callable[[], Reasons]) -> Reasons:
    path = store.entry(ingredients, ".npy")
    if not path.exists():
        with whole(path) as scratch:
            np.save(scratch, compute())
        store.trim(keep=path)
    return np.load(path)


def _dropped(rows: Bitext, reasons: Reasons, place: Place) -> Iterator[Dropped]:
    for reason in Reason:
        if reason and len(taken := np.flatnonzero(reasons == reason)):
            shown = rows.take(taken[:EXAMPLES])
            sides = ([text[:EXAMPLE_CHARACTERS] for text in side] for side in (shown.sources, shown.targets))
            examples = zip(map(place, taken[:EXAMPLES]), *sides, strict=True)
            yield Dropped(rule=str(reason), count=len(taken), examples=list(examples))


def _dropped_records(rows: Bitext, reasons: Reasons, place: Place) -> Iterator[dict[str, object]]:
    taken, names = np.flatnonzero(reasons), {reason.value: str(reason) for reason in Reason}
    pairs = (pair for sides in rows.take(taken).chunks() for pair in zip(*sides, strict=True))
    for row, pair in zip(map(int, taken), pairs, strict=True):
        yield {"place": place(row), "reason": names[reasons[row]], "pair": pair}


def _slips(rows: Bitext, place: Place) -> Iterator[str]:
    lengths = np.hstack([np.array([pc.utf8_length(side) for side in sides], np.int32) for sides in rows.arrays()])
    for row, shift in islice(slips(*lengths), MAX_SLIPS):
        late = rows.direction.target if shift > 0 else rows.direction.source
        yield (
            f"The two sides slip out of alignment near {place(row)}: from there the {late.name} text comes "
            f"{abs(shift)} {'line' if abs(shift) == 1 else 'lines'} late. Cleaning cannot repair that. "
            "Add or remove the missing lines, or align the files with `polygraft mine`."
        )


def _doubts(direction: Direction, reasons: Reasons) -> Iterator[str]:
    if (share := np.mean(reasons == Reason.WRONG_LANGUAGE)) > SUSPECT_SHARE:
        yield f"{share:.0%} of the pairs were dropped for their language. If the examples look right, use --no-clean."
    for language in direction:
        if not identify.knows(language):
            yield f"The language identifier does not know {language}, so no pair was dropped for that side's language."


def _check(account: CorpusAccount, reasons: Reasons, direction: Direction) -> None:
    """Stop where the fault lies with the whole input, rather than go on with what little is left of it."""
    counts = np.bincount(reasons, minlength=len(Reason))
    remedies = {
        Reason.SWAPPED_COLUMNS: "The two files or columns seem to be named the wrong way round: swap their names",
        Reason.WRONG_LANGUAGE: f"Check that the text is {direction.source.name} and {direction.target.name}",
    }
    for reason, remedy in remedies.items():
        if counts[reason] > max(3 * account.kept, 10):
            place, source, target = next(each for each in account.dropped if each.rule == str(reason)).examples[0]
            found = f"{counts[reason]:,} of {account.read:,} pairs would be dropped ({reason})"
            raise InputError(f"{found}, as at {place}: {source!r}, {target!r}. {remedy}, or use --no-clean.")
    if not account.kept:
        taken = ", ".join(f"{each.rule}: {each.count:,}" for each in account.dropped)
        first = account.dropped[0].examples[0][0]
        raise InputError(
            f"Cleaning left no {direction} pair ({taken}), from {first}. Check the data, or use --no-clean."
        )
