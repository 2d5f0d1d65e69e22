import json
import shutil
from collections import Counter

import pytest

import polygraft
from polygraft.cli.main import main
from polygraft.core.languages import Direction, Language
from polygraft.core.results import Report, Verdict
from polygraft.evaluation.planning import around, overview

TEXTS = {
    "de": ["Ein Hund läuft.", "Hallo {name}"],
    "fr": ["Un chien court.", "Salut {name}"],
    "en": ["A dog runs.", "Hello {name}"],
    "cs": ["Pes běží.", "Ahoj {name}"],
}


@pytest.fixture
def files(tmp_path):
    for language, lines in TEXTS.items():
        (tmp_path / f"test.{language}").write_text("\n".join(lines), encoding="utf-8")
    return [str(tmp_path / f"test.{language}") for language in TEXTS]


def groups(evaluation):
    return {result.direction: result.group for result in evaluation.directions}


def test_many_languages_do_not_explode():
    languages = list(map(Language.parse, ["en", "de", "fr", "cs", "es", "ro", "zh", "ja", "fi", "ru"]))
    plan = around([Direction.parse("de-fr")], languages)
    assert Counter(plan.values()) == {"supervised": 1, "zero-shot": 8, "kept": 17}
    assert (len(overview(languages)), len(overview(languages[:3]))) == (18, 6)


def test_an_n_way_set_gives_three_groups_against_a_baseline(checkpoints, files, capsys):
    model = str(checkpoints["nllb"])
    assert main(["evaluate", "--model", model, "--baseline", model, "--pair", "de-fr", "--json", "--data", *files]) == 0
    printed = json.loads(capsys.readouterr().out)
    sizes = {group: mean["directions"] for group, mean in printed["groups"].items()}
    assert sizes == {"supervised": 1, "zero-shot": 2, "kept": 5}
    assert all(result["interval"] == [0, 0] for result in printed["directions"])


def test_a_run_names_its_own_directions(checkpoints, files, tmp_path):
    shutil.copytree(checkpoints["nllb"], tmp_path / "run" / "model")
    flags = {"within_budget": True, "estimated": False, "enforced": True}
    verdict = Verdict(budget=1, mean_loss=0, worst_loss=0, worst_direction=None, **flags)
    words = dict.fromkeys(["version", "method", "base", "family", "hardware"], "x")
    numbers = dict.fromkeys(["seed", "parameters_before", "parameters_after", "parameters_trained"], 1)
    report = Report(directions=["fr-de"], verdict=verdict, outcomes=[], **words, **numbers)
    (tmp_path / "run" / "report.json").write_text(report.model_dump_json())
    assert groups(polygraft.evaluate(tmp_path / "run", files[:2])) == {"fr-de": "supervised"}
    assert groups(polygraft.evaluate(tmp_path / "run", files[2:])) == {"en-cs": "kept", "cs-en": "kept"}
    assert groups(polygraft.evaluate(checkpoints["nllb"], files[:2])) == {"de-fr": None, "fr-de": None}


@pytest.mark.parametrize(("options", "broken"), [([], "1 of 1"), (["--delivered", "--pivot", "en"], "0 of 1")])
def test_the_table_counts_broken_placeholders_and_terms(checkpoints, files, tmp_path, capsys, options, broken):
    (glossary := tmp_path / "terms.csv").write_text("de,fr\nHund,chien\n")
    common = ["--model", str(checkpoints["nllb"]), "--pair", "de-fr", "--only", "--glossary", str(glossary)]
    assert main(["evaluate", *common, *options, "--data", *files]) == 0
    header, row, _, bleu, chrf = capsys.readouterr().out.splitlines()
    assert header.endswith("broken placeholders  terms right")
    assert row.startswith("de-fr") and broken in row
    assert "tok:13a" in bleu and "nw:2" in chrf


@pytest.mark.parametrize(
    ("options", "message"),
    [({"pair": "cs-de"}, "no cs-de pairs"), ({"sample": 0}, "sample size is 0"), ({"only": True}, "with --pair")],
)
def test_bad_requests(checkpoints, files, options, message):
    with pytest.raises(polygraft.InputError, match=message):
        polygraft.evaluate(checkpoints["nllb"], files[:2], **options)


def test_scores_are_those_of_stock_transformers(shared):
    """31.8 is the score of greedy `generate` and sacreBLEU alone."""
    files = [shared / "data" / "multi30k" / f"test.{language}" for language in ("en", "de")]
    [result] = polygraft.evaluate(shared / "models" / "captions-nllb-tiny", files, pair="en-de").directions
    assert result.score.bleu == pytest.approx(31.8, abs=0.1)
