"""`report.html`: one file that needs no network and no script."""

from polygraft.core.results import Report
from polygraft.report.assessment import assess
from polygraft.report.charts import change_axis, plots
from polygraft.report.templating import templates


def render_page(report: Report) -> str:
    return templates.get_template("page.html").render(
        report=report,
        assessment=assess(report),
        change_axis=change_axis,
        plots=plots(report.curves),
    )
