import math
from html.parser import HTMLParser

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core import results
from polygraft.report import render_card, render_page, summary
from polygraft.report.assessment import assess
from polygraft.report.charts import Axis


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("gain", "kept", "verdict", "answer"),
    [
        ({}, {}, {}, "Yes."),
        ({}, {}, {"within_budget": False}, "No. It forgets"),
        ({"change": -1}, {}, {}, "No. It did not gain"),
        ({"change": 0.2}, {}, {}, "Not yet."),
        ({"text": "validation"}, {}, {}, "Probably."),
        ({"sentences": 20}, {}, {}, "Probably."),
        ({}, {"evidence": "back-translated"}, {}, "Probably."),
        ({}, {"evidence": "agreement"}, {"estimated": True}, "Probably."),
        ({}, None, {}, "It gained, but forgetting was not measured."),
    ],
)
def test_the_answer_follows_the_evidence(report, outcome, gain, kept, verdict, answer):
    outcomes = [outcome(**gain), *([] if kept is None else [outcome("de-en", "kept", -0.3, **kept)])]
    made = report(verdict, outcomes=outcomes)
    assert assess(made).headline.startswith(answer)
    assert answer in render_page(made).partition("</h1>")[0]
    assert answer in summary(made)


def test_the_test_set_outranks_validation(report, outcome):
    outcomes = [outcome(change=9, text="validation"), outcome(change=5)]
    assert assess(report(outcomes=outcomes)).findings[0].answer == "+5.0 BLEU"


@pytest.mark.parametrize(("licence", "warning"), [("cc-by-nc-4.0", "forbids commercial use"), (None, "no licence")])
def test_a_doubtful_licence_is_on_the_first_screen_and_the_card(report, licence, warning):
    assert warning in render_page(report(base_licence=licence)).partition("</header>")[0]
    assert warning in render_card(report(base_licence=licence), "")
    assert assess(report(base_licence="mit")).licence is None


def test_the_page_is_whole_and_self_contained(full_report):
    page = Page(render_page(full_report))
    assert all(outcome.direction in page.text for outcome in full_report.outcomes)
    assert not page.tags & {"script", "link", "img", "iframe"}
    links = {value for name, value in page.attributes if name in ("href", "src")}
    assert links == {f"#{value}" for name, value in page.attributes if name == "id"}
    assert len(links) == 9


def test_estimates_stand_apart_and_show_no_scores(full_report):
    estimates = render_page(full_report).partition('class="panel agreement"')[2].partition("</section>")[0]
    assert "Estimated change" in estimates
    assert "→" not in estimates


def test_users_text_stays_text(report, outcome):
    text = '</dd><script>alert("{{ 7 * 7 }}")</script>&amp;'
    made = report(
        base=text,
        notes=[text],
        outcomes=[outcome(samples=[results.Sample(source=text, reference=None, before=text, after=text)])],
        corpora=[
            results.CorpusAccount(
                direction="de-fr",
                read=2,
                kept=1,
                dropped=[results.Dropped(rule="copy", count=1, examples=[(text, text, text)])],
                warnings=[text],
            )
        ],
    )
    page = Page(render_page(made))
    assert "script" not in page.tags
    assert page.text.count(text) == 10


def test_curves_survive_odd_points(report):
    points = {"empty": [], "diverged": [(1, 2.0), (2, math.nan)], "flat": [(0, 0.0), (1, 0.0)]}
    html = render_page(
        report(outcomes=[], curves=[results.Curve(stage="s", name=n, points=p) for n, p in points.items()])
    )
    assert html.count("<polyline") == 2
    assert "nan" not in Page(html).text.split()


@given(st.lists(st.integers(-(10**7), 10**7).map(lambda number: number / 1000), min_size=1))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.around(values)
    assert all(0 <= axis.at(value) <= 100 for value in values)
    assert 2 <= len(axis.ticks) <= 6


@pytest.mark.parametrize("base", ["/home/ann/secret", "../secret", "~/secret", "C:\\secret", "runs/secret"])
def test_the_card_tells_no_secrets(full_report, base, tmp_path, monkeypatch):
    (tmp_path / "runs" / "secret").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    card = render_card(full_report.model_copy(update={"base": base, "first_base": base, "notes": [base]}), "pass")
    assert not any(private in card for private in ("secret", "Bestellung", "Guten Tag", "new.de"))


def test_the_card_has_the_hubs_front_matter(report):
    card = render_card(report(directions=["no-fr"]), "print('<hello>')")
    metadata = yaml.safe_load(card.split("---\n")[1])
    assert (metadata["license"], metadata["base_model"]) == ("apache-2.0", "acme/translator")
    assert metadata["language"] == ["fr", "no"]
    assert "print('<hello>')" in card


def test_the_summary_stays_short_and_keeps_the_worst(full_report):
    text = summary(full_report)
    assert len(text.splitlines()) < 35
    assert max(map(len, text.splitlines())) <= 100
    assert min(full_report.outcomes, key=lambda outcome: outcome.change).direction in text
