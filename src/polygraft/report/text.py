"""Results as plain text, for a terminal or a log."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

from polygraft.core.results import Report
from polygraft.report.assessment import assess
from polygraft.report.wording import COLUMNS, EVIDENCE, cells, ordered

WIDTH = 100
MOST_ROWS = 12  # of one group under one kind of evidence


def summary(report: Report) -> str:
    """BLEU before and after in each direction, and the verdict."""
    rows: list[Sequence[str] | str] = [COLUMNS]
    for evidence, outcomes in groupby(ordered(report.outcomes), lambda outcome: outcome.evidence):
        rows.append(f"{EVIDENCE[evidence].title}:")
        for _, members in groupby(outcomes, lambda outcome: outcome.group):
            group = list(map(cells, members))
            rows += group[:MOST_ROWS]
            if hidden := len(group[MOST_ROWS:]):
                rows.append(f"... and {hidden} that fared better, in report.html")
    assessment = assess(report)
    verdict = [f"May I ship this model? {assessment.headline}"]
    verdict += [f"- {finding.question} {finding.answer}. {finding.detail}" for finding in assessment.findings]
    verdict += [f"- {assessment.licence}"] if assessment.licence else []
    wrapped = (textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in verdict)
    return "\n".join([table(rows, left=3), "", *wrapped])


def table(rows: Sequence[Sequence[str] | str], left: int) -> str:
    """Rows of cells in columns, the first `left` aligned to the left. A plain string is a line of its own."""
    widths = [max(map(len, column)) for column in zip(*(row for row in rows if not isinstance(row, str)), strict=True)]
    layout = "  ".join(f"{{:{'<' if column < left else '>'}{width}}}" for column, width in enumerate(widths))
    return "\n".join(row if isinstance(row, str) else layout.format(*row).rstrip() for row in rows)
