"""`adapt` as a user meets it."""

import json
import shutil

import pytest
import yaml
from bitexts import QUICK, sentences, write_bitext
from filelock import FileLock

import polygraft
from polygraft.api.adapt import _telling
from polygraft.cli.main import main
from polygraft.core.errors import InputError
from polygraft.core.recipe import Recipe
from polygraft.core.runs import Run
from polygraft.methods.ewc import Ewc
from polygraft.methods.registry import METHODS, method_named
from polygraft.training import loop

pytestmark = pytest.mark.usefixtures("fluent_base")


@pytest.fixture
def adapt(checkpoints, tmp_path):
    data = write_bitext(tmp_path)
    usual = {
        "model": checkpoints["nllb"],
        "data": data,
        "pair": "de-fr",
        "options": QUICK,
        "budget": 100,
        "clean": False,
    }
    return lambda out="run", **settings: polygraft.adapt(out=tmp_path / out, **usual | settings)


@pytest.fixture
def command(checkpoints, tmp_path, capsys):
    usual = [
        "--model",
        checkpoints["nllb"],
        "--pair",
        "de-fr",
        "--out",
        tmp_path / "run",
        "--set",
        "steps=6",
        "--no-clean",
    ]

    def run(*arguments):
        return main(["adapt", *map(str, [*usual, *arguments])]), *capsys.readouterr()

    return run


def weights(run):
    return (run.model / "model.safetensors").read_bytes()


def test_the_command_writes_a_run_and_repeating_it_changes_nothing(command, tmp_path):
    arguments = ["--data", *write_bitext(tmp_path), "--budget", 100]
    status, printed, _ = command(*arguments)
    files = {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}

    assert status == 0 and "de-fr" in printed and str(tmp_path / "run" / "report.html") in printed
    assert {"model", "report.html", "report.json", "recipe.yaml"} <= {
        path.name for path in (tmp_path / "run").iterdir()
    }
    assert not (tmp_path / "run" / "work").exists()
    assert command(*arguments)[:2] == (0, printed)
    assert files == {path: path.read_bytes() for path in files}


def test_a_budget_that_cannot_be_met_exits_with_3(command, tmp_path):
    status, printed, _ = command("--data", *write_bitext(tmp_path), "--budget", 0, "--keep", "fr-de")
    report = json.loads((tmp_path / "run" / "report.json").read_text())
    assert status == 3 and "budget" in printed
    assert "caution 1 of 1" in report["notes"][-1] and (tmp_path / "run" / "model").is_dir()


def test_a_baseline_is_reported_against_the_budget_but_never_steered(adapt):
    strict, lax = (adapt(f"run-{budget}", method="finetune", budget=budget, keep="fr-de") for budget in (0, 100))
    assert weights(strict) == weights(lax)
    assert (strict.report.verdict.within_budget, strict.report.verdict.enforced) == (False, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "./nowhere"], "no model folder"),
        (["--method", "graf"], "Did you mean graft"),
        (["--set", "epoks=2"], "Did you mean epochs"),
        (["--set", "epochs=many"], "'epochs' in the options of graft cannot be 'many'"),
        (["--budget", "-1"], "'budget'"),
        (["--keep", "de-ja"], "no target language 'ja'"),
        (["--pair", "de-es"], "--add-language es"),
        (["--add-language", "es"], "which no --pair has"),
        (["--add-language", "fr"], "already has French"),
        (["--test", "missing.de", "missing.fr"], "missing.de"),
        (["--method", "lcca", "--set", "dictionary=missing.txt"], "missing.txt"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(command, tmp_path, arguments, message):
    status, _, errors = command("--data", *write_bitext(tmp_path), *arguments)
    assert status == 2 and message in errors
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("lines", [0, 39])
def test_an_empty_or_shorter_file_is_refused(command, tmp_path, lines):
    data = write_bitext(tmp_path)
    data[1].write_text("".join(f"{line}\n" for line in sentences("fr", lines)))
    status, _, errors = command("--data", *data)
    assert status == 2 and "train.fr" in errors


def test_a_folder_in_use_is_left_alone(adapt, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="in use"):
        adapt()
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["thesis.txt"]


def test_two_commands_cannot_write_one_folder(adapt, tmp_path):
    with FileLock(tmp_path / "run" / ".lock"), pytest.raises(InputError, match="Another command"):
        adapt()


def test_changed_settings_or_data_are_refused_by_name(adapt, tmp_path):
    adapt()
    with pytest.raises(InputError, match=r"finished run that differs in: budget\."):
        adapt(budget=1)
    with pytest.raises(InputError, match=r"differs in: data\."):
        adapt(data=write_bitext(tmp_path, seed=1))


@pytest.mark.parametrize("method", METHODS)
def test_each_kind_of_option_is_known_again_from_the_stored_recipe(method, tmp_path):
    switches = {
        name: not field.default for name, field in METHODS[method].model_fields.items() if field.annotation is bool
    }
    asked, run = method_named(method, switches | {"learning_rate": 5e-5, "steps": 3}), Run(tmp_path)
    run.claim({"options": _telling(asked, run)})
    options = asked.model_dump(mode="json")
    run.recipe.write_text(Recipe(model="m", data=["d"], pair=["de-fr"], method=method, options=options).to_yaml())
    assert _telling(asked, run) == run.claimed["options"]
    assert _telling(asked.model_copy(update={"dropout": not asked.dropout}), run) != run.claimed["options"]


def test_a_run_stays_itself_when_a_default_moves(adapt, monkeypatch):
    class Earlier(Ewc):
        penalty: float = Ewc().penalty / 2

    def ewc(**options):
        return adapt(method="ewc", options=QUICK | {"fisher_sentences": 6} | options)

    with monkeypatch.context() as earlier:
        earlier.setitem(METHODS, "ewc", Earlier)
        report = ewc().report
    assert ewc().report == ewc(penalty=Earlier().penalty).report == report
    for other in ({"penalty": Ewc().penalty}, {"fisher_sentences": Ewc().fisher_sentences}, {"steps": None}):
        with pytest.raises(InputError, match=r"differs in: options\."):
            ewc(**other)


@pytest.mark.parametrize(("method", "stop"), [("graft", 0), ("graft", 4), ("lcca", 3), ("lcca", 9)])
def test_a_stopped_and_moved_run_resumes_to_the_same_weights(adapt, tmp_path, monkeypatch, method, stop):
    settings = {"method": method, "options": QUICK | ({"fisher_sentences": 6} if method == "lcca" else {})}
    step, steps = loop.Trainer.step, iter(range(100))

    def stopping(*arguments):
        if next(steps) == stop:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(loop.Trainer, "step", stopping)
    with pytest.raises(KeyboardInterrupt):
        adapt(**settings)
    assert not (tmp_path / "run" / "model").exists()
    shutil.move(tmp_path / "run", tmp_path / "moved")
    resumed = adapt("moved", **settings)
    assert next(steps) == QUICK["steps"] * (2 if method == "lcca" else 1) + 1  # only the stopped step was repeated
    assert weights(resumed) == weights(adapt("alone", **settings))


def test_a_recipe_repeats_its_run(adapt, tmp_path):
    first = adapt(options={"epochs": 2, "batch_tokens": 200}, seed=3)
    assert yaml.safe_load(first.recipe.read_text())["options"]["steps"] > 2
    assert weights(polygraft.adapt(recipe=first.recipe, out=tmp_path / "again")) == weights(first)


def test_a_misspelt_key_in_a_recipe_gets_a_suggestion(adapt, tmp_path):
    (tmp_path / "recipe.yaml").write_text("budgt: 1\n")
    with pytest.raises(InputError, match=r"no 'budgt' .* Did you mean budget"):
        adapt(recipe=tmp_path / "recipe.yaml")


def test_a_dataset_in_memory_is_learnt_both_ways(adapt):
    pairs = zip(sentences("de", 40), sentences("fr", 40), strict=True)
    report = adapt(data=({"translation": {"de": de, "fr": fr}} for de, fr in pairs), both_ways=True).report
    assert [each.direction for each in report.outcomes if each.group == "supervised"] == ["de-fr", "fr-de"]


def test_the_users_own_references_text_and_terms_are_used(adapt, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text(
        "de\tfr\nHunde\tchiens\nSchnee\tneige\nFrau\tfemme\nBuch\tlivre\nStadt\tville\n"
    )
    report = adapt(
        test=write_bitext(tmp_path, "test", ("de", "fr", "en"), 10, seed=1),
        dev=write_bitext(tmp_path, "dev", ("de", "fr", "en"), 8, seed=2),
        old=write_bitext(tmp_path, "old", ("cs", "en"), seed=3),
        rehearse=write_bitext(tmp_path, "mine", ("en",), seed=4),
        glossary=terms,
        keep="de-en,cs-en",
    ).report
    human = {(each.direction, each.text): each for each in report.outcomes if each.evidence == "human"}
    assert {("de-fr", "test"), ("de-en", "test"), ("de-en", "validation"), ("cs-en", "old")} <= set(human)
    assert human["de-fr", "validation"].sentences == 8
    assert human["de-fr", "test"].after.term_accuracy is not None


def test_a_second_run_keeps_what_the_first_taught_and_reports_against_the_first_base(adapt, checkpoints, tmp_path):
    first = adapt()
    second = adapt(
        "second", model=first.folder, data=write_bitext(tmp_path, "next", ("cs", "de"), seed=5), pair="cs-de"
    )
    assert ("de-fr", "kept", "human") in {
        (each.direction, each.group, each.evidence) for each in second.report.outcomes
    }
    assert second.report.first_base == str(checkpoints["nllb"])
    assert {"de-fr", "cs-de"} <= {each.direction for each in second.report.outcomes_since_first_base}
