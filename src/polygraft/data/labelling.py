"""Settle the languages of columns that a file does not name, from its name, its text and the directions asked for."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, permutations
from operator import attrgetter
from pathlib import PurePath

from polygraft.core.languages import Direction, Language
from polygraft.data import identify
from polygraft.data.names import file_label, is_plain, pair_in
from polygraft.data.rows import SOURCE, TARGET, UNNAMED, Layout, NotParallelText, Row

SAMPLE_ROWS = 200
MAX_UNNAMED_COLUMNS = 12
COUNTERS = {"id", "no"}  # Indonesian and Norwegian, but more often the number of the row
KEY = re.compile(r"[\W\d]*|[!-~]*(\d|[a-z][._/][a-z])[!-~]*|CC.BY.*", re.IGNORECASE)  # the last is Tatoeba's credit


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
    if len(labels) < 2 or sum(map(bool, named)) >= 2 or not {SOURCE, TARGET, UNNAMED} & set(labels):
        return tuple(named)
    places = sorted((at for at, label in enumerate(labels) if label), key=lambda at: _rank(labels[at]))
    guesses = {at: identify.language_of(columns[at]) for at in places[:MAX_UNNAMED_COLUMNS]}
    seen = list(dict.fromkeys(filter(None, (Language.find(named[at]) or guess for at, guess in guesses.items()))))
    asked = [*directions, *(direction.reversed() for direction in directions)]
    chosen = _choose(named, guesses, [*_in_name(name, named), *asked])
    chosen = chosen or _choose(named, guesses, [Direction(*seen[:2])] if len(seen) > 1 else [])
    if not chosen:
        raise NotParallelText(_mismatch(name, directions, named, guesses))
    return tuple(named[at] or chosen.get(at, "") for at in range(len(labels)))


def _rank(label: str) -> int:
    return {SOURCE: -1, TARGET: 1}.get(label, 0)


def _holds_keys(column: Sequence[str]) -> bool:
    filled = [text.strip()[:200] for text in column if text.strip()]
    return not filled or 2 * sum(bool(KEY.fullmatch(text)) for text in filled) > len(filled)


def _in_name(name: str, named: Sequence[str]) -> list[Direction]:
    """The direction that a name such as `news.de-fr.tsv` gives, or `de.po` for a file that knows its source."""
    path = PurePath(name)
    source, (target, _) = named[0], file_label(path, ()) or ("", "")
    pair = pair_in(path.name) or ((source, target) if source and is_plain(target, ()) else None)
    sides = [Language.parse(side) for side in pair or ()]
    return [Direction(*sides)] if len(set(sides)) == 2 else []


def _choose(named: Sequence[str], guesses: dict[int, Language | None], candidates: list[Direction]) -> dict[int, str]:
    """Two columns and their languages: those that the text bears out best, and none that it contradicts.

    Among more than two columns, order is no evidence, so the text must bear out both.
    """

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
    return best if score >= (1 if len(guesses) == 2 else 4) else {}


def _mismatch(
    name: str, directions: Sequence[Direction], named: Sequence[str], guesses: dict[int, Language | None]
) -> str:
    seen = ", ".join(named[at] or (guess.name if guess else "unknown") for at, guess in guesses.items()) or "not text"
    asked = f", not {' or '.join(map(str, directions))}" if directions else ""
    return (
        f"{name} does not name its languages, and its columns look like: {seen}{asked}. "
        "Check --pair, or name the languages in the file's header."
    )
