"""Both pages in a real browser, wide and narrow."""

import random
import shutil
from itertools import permutations
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from polygraft.core.comparison import Comparison, Mean, Picture, System
from polygraft.core.evaluation import DirectionResult
from polygraft.core.languages import Language
from polygraft.core.results import Sample
from polygraft.core.training import TrainingReport
from polygraft.report import render_page
from polygraft.report.comparison import comparison_files
from polygraft.report.training import render_training_page

MARKUP = '<img src="missing.png" onerror="throw 1"><script>throw 2</script>'


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def fifty_languages():
    """A comparison with made-up figures."""
    names = (Path(__file__).parents[2] / "recipes/paper/languages.txt").read_text().split()
    languages, rng = [str(Language.parse(name)) for name in names], random.Random(0)

    def system(label, **fields):
        mean = Mean(bleu=rng.uniform(10, 30), change=1, interval=(0.5, 1.5), spread=0.1)
        points = {name: [(rng.uniform(0, 100), rng.uniform(0, 100))] for name in languages[:6]}
        return System(
            label=label,
            means=dict.fromkeys(("kept", "supervised", "zero-shot", "average"), mean),
            bleu={f"{source}:{target}": rng.gauss(20, 2) for source, target in permutations(languages, 2)},
            families={"kept": {f"Family {number}": -0.3 for number in range(20)}},
            picture=Picture(retrieval=0.5, points=points),
            **fields,
        )

    ran = {"runs": ["run"], "parameters_trained": 5000, "seconds": 60, "peak_gib": 1, "lost": 0.2, "sweep": "a"}
    systems = [system("base"), system(MARKUP, **ran), system("other", **ran), System(label="x", failure=MARKUP)]
    about = {"base": MARKUP, "directions": ["de-zh"], "seeds": [0], "hardware": "CPU", "parameters": 10**6}
    return Comparison(**about, languages=languages, groups={}, sentences=9, sampled_sentences=5, systems=systems)


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("kind", ["report", "comparison", "training"])
def test_a_page_needs_nothing_fits_the_screen_and_shows_markup_as_text(browser, report, outcome, tmp_path, kind, width):
    if kind == "report":
        sample = Sample(source=MARKUP, reference=MARKUP, before=MARKUP, after=MARKUP)
        html = render_page(report(outcomes=[outcome(samples=[sample])], notes=[MARKUP]))
    elif kind == "training":
        result = DirectionResult(direction="en-de", group=None, sentences=9, score=outcome().after, exposure="regular")
        facts = {"version": "1", "methods": ["lass"], "directions": {"en-de": 9}, "seed": 0, "hardware": "CPU"}
        facts |= {
            "vocabulary": 9,
            "parameters": 9,
            "parameters_added": 0,
            "plugin": True,
            "text": "test",
            "seconds": {},
        }
        html = render_training_page(TrainingReport(**facts, results=[result], corpora=[], curves=[], notes=[MARKUP]))
    else:
        html = comparison_files(fifty_languages())["comparison.html"]
    (file := tmp_path / "page.html").write_text(html, encoding="utf-8")
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(file.as_uri())

    assert (requests, complaints) == ([file.as_uri()], [])
    assert MARKUP in page.locator("body").inner_text()
    assert page.locator("img, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
