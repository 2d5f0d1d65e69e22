"""A comparison as a page, as tables for spreadsheets and papers, and as text."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from polygraft.core.comparison import Column, Comparison, Mean, System
from polygraft.report.figures import heat_map, scatters
from polygraft.report.templating import templates
from polygraft.report.text import table
from polygraft.report.wording import GROUPS

TITLES: dict[Column, str] = {name: GROUPS[name] for name in ("kept", "supervised", "zero-shot")}
TITLES["average"] = "average"
FACTS = ("lost", "parameters_trained", "seconds", "peak_gib", "plugin", "failure")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$"}
)


def comparison_files(comparison: Comparison) -> dict[str, str]:
    page = templates.get_template("comparison.html").render(
        comparison=comparison, titles=_titles(comparison), scatters=scatters(comparison), heat_map=heat_map
    )
    return {
        "comparison.html": page,
        "comparison.json": comparison.model_dump_json(indent=1),
        "comparison.csv": _csv(_figures(comparison)),
        "directions.csv": _csv(_directions(comparison)),
        "comparison.tex": _latex(list(_main_table(comparison))),
    }


def comparison_summary(comparison: Comparison) -> str:
    failures = (f"{system.label} failed. {system.failure}" for system in comparison.failures)
    return "\n".join([table(list(_main_table(comparison)), left=1), *failures])


def _titles(comparison: Comparison) -> dict[Column, str]:
    return {name: title for name, title in TITLES.items() if name in comparison.systems[0].means}


def _main_table(comparison: Comparison) -> Iterator[list[str]]:
    titles = _titles(comparison)
    yield ["method", *titles.values(), "lost"]
    for system in (system for system in comparison.systems if system.means):
        lost = "" if system.lost is None else f"{system.lost:.1f}"
        yield [system.label, *(_with_spread(system.means[name]) for name in titles), lost]


def _with_spread(mean: Mean) -> str:
    return f"{mean.bleu:.1f}" + ("" if mean.spread is None else f" ± {mean.spread:.1f}")


def _figures(comparison: Comparison) -> Iterator[list[object]]:
    titles, parts = _titles(comparison), ("bleu", "change", "change low", "change high", "spread")
    families = [(group, family) for group, found in comparison.systems[0].families.items() for family in found]
    headings = [f"{name} {part}" for name in titles for part in parts]
    yield ["method", *FACTS, "retrieval", *headings, *(f"{group} change, {family}" for group, family in families)]
    for system in comparison.systems:
        row: list[object] = [system.label, *(getattr(system, fact) for fact in FACTS), _retrieval(system)]
        for mean in (system.means[name] for name in titles if system.means):
            row += [mean.bleu, mean.change, *mean.interval, mean.spread]
        yield [*row, *(system.families.get(group, {}).get(family) for group, family in families)]


def _retrieval(system: System) -> float | None:
    return system.picture.retrieval if system.picture else None


def _directions(comparison: Comparison) -> Iterator[list[object]]:
    yield ["method", "direction", "group", "bleu", "change"]
    before = comparison.systems[0].bleu
    for system in comparison.systems:
        for direction, bleu in system.bleu.items():
            yield [system.label, direction, comparison.groups.get(direction), bleu, bleu - before[direction]]


def _csv(rows: Iterable[Sequence[object]]) -> str:
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return written.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value


def _latex(rows: list[list[str]]) -> str:
    head, *body = (" & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in rows)
    opening = r"\begin{tabular}{l" + "r" * (len(rows[0]) - 1) + "}"
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            opening,
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            "",
        ]
    )
