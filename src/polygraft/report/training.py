"""The page and the model card of a run of `train`."""

from polygraft.core.training import TrainingReport
from polygraft.report.card import front_matter
from polygraft.report.charts import plots
from polygraft.report.scores import score_rows
from polygraft.report.templating import templates


def render_training_page(report: TrainingReport) -> str:
    rows = score_rows(report.results)
    return templates.get_template("training.html").render(report=report, rows=rows, plots=plots(report.curves))


def render_training_card(report: TrainingReport, snippet: str) -> str:
    return templates.get_template("training.md").render(
        report=report,
        metadata=front_matter(list(report.directions), report.base_licence),
        rows=score_rows(report.results),
        snippet=snippet.strip(),
    )
