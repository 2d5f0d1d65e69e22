import csv
import json
import re
from pathlib import Path

import pytest
from bitexts import QUICK, write_bitext

import polygraft
from polygraft.api.comparison.study import Study
from polygraft.cli.main import main
from polygraft.core.errors import InputError
from polygraft.core.runs import Run

ROOT = Path(__file__).parents[2]
BROKEN = """
from polygraft.methods import Method

class Broken(Method):
    name = "broken"
    relative_rate = 1

    def stages(self, job):
        raise ZeroDivisionError("<b>on purpose</b>")
"""


@pytest.fixture(scope="module")
def study(checkpoints, tmp_path_factory):
    """The settings of a finished comparison, in which one method is the manual's example and one fails."""
    folder = tmp_path_factory.mktemp("study")
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/methods.md").read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) < 50
    (folder / "example.py").write_text(example)
    (folder / "=broken.py").write_text(BROKEN)
    settings = {
        "model": checkpoints["nllb"],
        "data": write_bitext(folder),
        "pair": "de-fr",
        "test": write_bitext(folder, "test", ("de", "fr", "en", "cs"), count=10, seed=1),
        "keep": "en-fr",
        "clean": False,
        "methods": [str(folder / "=broken.py"), str(folder / "example.py")],
        "sweep": "adapter:size=2,4",
        "options": QUICK,
        "out": folder / "out",
    }
    return settings, polygraft.compare(**settings)


def test_one_failure_stops_no_other_method(study):
    settings, comparison = study
    labels = ["base", "base, by way of English", "=broken", "example", "adapter:size=2", "adapter:size=4"]
    assert [system.label for system in comparison.systems] == labels
    [failed] = comparison.failures
    assert "on purpose" in failed.failure
    assert Run(settings["out"] / "example").model.is_dir()
    small, large = comparison.systems[-2:]
    assert small.sweep == large.sweep == "adapter:size" and small.parameters_trained < large.parameters_trained
    assert small.plugin and small.means["kept"].interval == (0, 0)


def test_its_scores_are_those_of_evaluate(study):
    settings, comparison = study
    evaluation = polygraft.evaluate(settings["out"] / "example", settings["test"], baseline=settings["model"])
    system = comparison.systems[3]
    assert len(system.bleu) == 12
    for group, mean in evaluation.groups.items():
        assert (system.means[group].bleu, system.means[group].change) == pytest.approx((mean.bleu, mean.change))


def test_its_files_hold_the_same_figures_and_text_stays_text(study):
    folder, comparison = study[0]["out"], study[1]
    assert json.loads((folder / "comparison.json").read_text()) == comparison.model_dump(mode="json")
    rows = list(csv.DictReader((folder / "comparison.csv").read_text().splitlines()))
    assert rows[2]["method"] == "'=broken"
    assert float(rows[3]["average bleu"]) == pytest.approx(comparison.systems[3].means["average"].bleu, abs=1e-3)
    assert "<b>on purpose" not in (folder / "comparison.html").read_text()
    assert (folder / "comparison.tex").read_text().count(r"\\") == 6


def test_a_repeat_runs_nothing_and_other_data_is_refused(study, monkeypatch):
    settings = study[0] | {"methods": study[0]["methods"][1:]}
    monkeypatch.setattr("subprocess.Popen.__enter__", None)
    monkeypatch.setattr("polygraft.api.comparison.scoring.open_decoder", None)
    assert polygraft.compare(**settings).systems[2:] == study[1].systems[3:]
    with pytest.raises(InputError, match="differs in: options"):
        polygraft.compare(**settings | {"options": {"steps": 7}})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--methods lca --test {data}", "Did you mean lcca"),
        ("--methods ewc:penalti=1 --test {data}", "Did you mean penalty"),
        ("--methods ewc --set epoch=1 --test {data}", "Did you mean epochs"),
        ("--sweep ewc --test {data}", "Write it as"),
        ("--test {data}", "nothing to compare"),
        ("--methods ewc", "Give --test"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(checkpoints, tmp_path, capsys, arguments, message):
    data = " ".join(map(str, write_bitext(tmp_path)))
    command = f"compare --model {checkpoints['nllb']} --data {data} --pair de-fr --out {tmp_path / 'out'} {arguments}"
    assert main(command.format(data=data).split()) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_common_option_goes_to_the_methods_that_have_it():
    entries = Study(methods="lora, ewc,lcca:penalty=3").entries({"penalty": 2})
    assert [entry.options for entry in entries] == [{}, {"penalty": 2}, {"penalty": "3"}]
    assert Study(seeds=["0,1", 2]).seeds == [0, 1, 2]
