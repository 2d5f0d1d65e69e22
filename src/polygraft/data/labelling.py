"""Settle the languages of columns that a file does not name, from its name, its text and the directions asked for."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, permutations
from operator import attrgetter

from polygraft.core.languages import Direction, Language
from polygraft.data import identify
from polygraft.data.names import pair_in
from polygraft.data.rows import SOURCE, TARGET, UNNAMED, Layout, NotParallelText, Row

SAMPLE_ROWS = 200
MAX_UNNAMED_COLUMNS = 12
COUNTERS = {"id", "no"}  # Indonesian and Norwegian, but more often the number of the row
KEY = re.compile(r"[\W\d]*|[!-~]*(\d|[a-z][._/][a-z])[!-~]*", re.IGNORECASE)


def labelled(rows: Iterator[Row], name: str, directions: Sequence[Direction]) -> Iterator[Row]:
    """The same rows, with every label a language or empty."""
    settled: dict[Layout, Layout] = {}
    for layout, group in groupby(rows, attrgetter("layout")):
        head = list(islice(group, SAMPLE_ROWS))
        if layout not in settled:
            columns = list(zip(*(row.texts for row in head), strict=True))
            settled[layout] = layout._replace(labels=_settle(layout.labels, columns, name, directions))
        new, members = settled[layout], chain(head, group)  # noqa: B031 (the rest of the group)
        yield from members if new == layout else (Row(new, *row[1:]) for row in members)


def _settle(
    labels: Sequence[str], columns: Sequence[Sequence[str]], name: str, directions: Sequence[Direction]
) -> tuple[str, ...]:
    labels = [
        "" if label.lower() in (*COUNTERS, UNNAMED) and _holds_keys(column) else label
        for label, column in zip(labels, columns, strict=True)
    ]
    named = [label if Language.find(label) else "" for label in labels]
    if sum(map(bool, named)) >= 2 or not {SOURCE, TARGET, UNNAMED} & set(labels):
        return tuple(named)
    places = sorted((at for at, label in enumerate(labels) if label), key=lambda at: _rank(labels[at]))
    guesses = {at: identify.language_of(columns[at]) for at in places[:MAX_UNNAMED_COLUMNS]}
    chosen = _choose(named, guesses, _candidates(name, directions, named, guesses))
    if not chosen:
        raise NotParallelText(_mismatch(name, directions, named, guesses))
    return tuple(named[at] or chosen.get(at, "") for at in range(len(labels)))


def _rank(label: str) -> int:
    return {SOURCE: -1, TARGET: 1}.get(label, 0)


def _holds_keys(column: Sequence[str]) -> bool:
    filled = [text.strip()[:200] for text in column if text.strip()]
    return 2 * sum(bool(KEY.fullmatch(text)) for text in filled) > len(filled)


def _candidates(
    name: str, directions: Sequence[Direction], named: Sequence[str], guesses: dict[int, Language | None]
) -> list[Direction]:
    """What the columns may be, the likeliest first."""
    asked = [*directions, *(direction.reversed() for direction in directions)]
    if pair := pair_in(name.rpartition("/")[2]):
        return [Direction(*map(Language.parse, pair)), *asked]
    if asked:
        return asked
    seen = list(dict.fromkeys(filter(None, (Language.find(named[at]) or guess for at, guess in guesses.items()))))
    return [Direction(*seen[:2])] if len(seen) > 1 else []


def _choose(named: Sequence[str], guesses: dict[int, Language | None], candidates: list[Direction]) -> dict[int, str]:
    """Two columns and their languages: those that the text bears out best, and none that it contradicts."""

    def fit(at: int, language: Language) -> int:
        if declared := Language.find(named[at]):
            return 3 * declared.matches(language)
        guess = guesses[at]
        return 1 if guess is None or not identify.knows(language) else 2 * identify.are_alike(guess, language)

    options = [
        (fit(first, source) * fit(second, target), {first: str(source), second: str(target)})
        for first, second in permutations(guesses, 2)
        for source, target in candidates
    ]
    score, best = max(options, key=lambda option: option[0], default=(0, {}))
    return best if score else {}


def _mismatch(
    name: str, directions: Sequence[Direction], named: Sequence[str], guesses: dict[int, Language | None]
) -> str:
    seen = ", ".join(named[at] or (guess.name if guess else "unknown") for at, guess in guesses.items()) or "not text"
    asked = f", not {' or '.join(map(str, directions))}" if directions else ""
    return (
        f"{name} does not name its languages, and its columns look like: {seen}{asked}. "
        "Check --pair, or name the languages in the file's header."
    )
