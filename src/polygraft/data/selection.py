"""Pick the wanted languages out of every row of the data, and note what was passed over."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language
from polygraft.data.bitext import CHUNK
from polygraft.data.rows import Layout, NotParallelText, Row
from polygraft.data.sources import Input, Source, sources


class Run(NamedTuple):
    """Consecutive rows of one layout, and which of their texts is in each wanted language."""

    where: str
    rows: list[Row]
    columns: dict[Language, int]


@dataclass
class Selection:
    directions: Sequence[Direction]
    warnings: list[str] = field(default_factory=list)
    labels: dict[str, None] = field(default_factory=dict)  # of every language met, in order
    _varieties: dict[Language, dict[Language, str]] = field(default_factory=lambda: defaultdict(dict))

    @cached_property
    def languages(self) -> list[Language]:
        return sorted(set(chain.from_iterable(self.directions)))

    def runs(self, given: Sequence[Input]) -> Iterator[Run]:
        for source in sources(given, self.directions):
            try:
                yield from self._runs(source)
            except NotParallelText as error:
                if source.named_by_user:
                    raise
                self.warnings.append(f"Passed over: {error}")
        for language, varieties in self._varieties.items():
            if len({variety.region for variety in varieties}) > 1:
                mixed = " and ".join(f"{variety} in {name}" for variety, name in varieties.items())
                self.warnings.append(f"'{language}' was read as {mixed}. To keep them apart, give only one's files.")

    def _runs(self, source: Source) -> Iterator[Run]:
        chosen: dict[Layout, dict[Language, int]] = {}
        lacking = 0
        for layout, rows in groupby(source.rows, attrgetter("layout")):
            if layout not in chosen:
                chosen[layout] = self._columns(layout, source.name)
            while run := list(islice(rows, CHUNK)):
                if chosen[layout]:
                    yield Run(layout.where, run, chosen[layout])
                else:
                    lacking += len(run)
        self._note_varieties(chosen, source.name)
        if len(self.directions) == 1 and any(chosen.values()) and lacking:
            self.warnings.append(f"Rows of {source.name} that lack a language of {self.directions[0]}: {lacking:,}.")
        elif len(self.directions) == 1 and not any(chosen.values()) and source.named_by_user:
            self.warnings.append(f"{source.name} has no {self.directions[0]} pairs.")

    def _note_varieties(self, chosen: dict[Layout, dict[Language, int]], name: str) -> None:
        """Refuse `pt` where some rows of one file have pt-BR and others pt-PT."""
        found: dict[Language, dict[Language, str]] = defaultdict(dict)
        for layout, columns in chosen.items():
            for language, at in columns.items():
                found[language].setdefault(Language.parse(layout.labels[at]), layout.labels[at])
        for language, varieties in found.items():
            if len(regional := [label for variety, label in varieties.items() if variety.region]) > 1:
                raise InputError(f"'{language}' is ambiguous in {name}. Name one of: {', '.join(regional)}.")
            self._varieties[language].setdefault(max(varieties), name)

    def _columns(self, layout: Layout, name: str) -> dict[Language, int]:
        """The column of each language, for the directions that this layout has both sides of."""
        offered = {label: Language.parse(label) for label in layout.labels if label}
        self.labels |= dict.fromkeys(offered)
        present = {language for language in self.languages if any(map(language.matches, offered.values()))}
        usable = [direction for direction in self.directions if present.issuperset(direction)]
        label = {side: side.choose(offered, name) or "" for side in sorted(set(chain.from_iterable(usable)))}
        if repeated := [each for each in label.values() if layout.labels.count(each) > 1]:
            raise InputError(f"{name} has '{repeated[0]}' twice. Rename or remove one of the two.")
        sides = (side for pair in usable if label[pair.source] != label[pair.target] for side in pair)
        return {side: layout.labels.index(label[side]) for side in sides}
