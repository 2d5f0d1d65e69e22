"""Bad days: each ends in a short message with the remedy, and loses nothing."""

import errno
import json
import shutil
import socket

import pytest
import torch
from bitexts import QUICK, sentences, write_bitext

import polygraft
from polygraft import InputError
from polygraft.cli.main import main
from polygraft.core.runs import Run
from polygraft.training import checkpoints as saving
from polygraft.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("fluent_base")


@pytest.fixture
def command(checkpoints, tmp_path, capsys):
    usual = ["--model", checkpoints["nllb"], "--data", *write_bitext(tmp_path), "--pair", "de-fr", "--no-clean"]
    usual += ["--set", "steps=6", "--budget", 100, "--keep", "en-fr"]

    def run(*arguments, out="run"):
        return main(["adapt", *map(str, [*usual, "--out", tmp_path / out, *arguments])]), capsys.readouterr().err

    return run


def failing_once(monkeypatch, owner, name, error, at=1):
    original, calls = getattr(owner, name), []

    def failing(*arguments, **options):
        calls.append(1)
        if len(calls) == at:
            raise error
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)


def weights(folder):
    return (folder / "model/model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("place", "at"),
    [
        ("polygraft.retention.writer.write_text", 3),
        ("polygraft.training.checkpoints._write", 6),
        ("polygraft.models.model.save_file", 1),
        ("polygraft.api.adaptation.delivering.write_text", 2),
        ("polygraft.core.runs.write_text", 2),
    ],
)
def test_a_full_disk_in_any_phase_loses_nothing(command, tmp_path, monkeypatch, place, at):
    module, _, name = place.rpartition(".")
    failing_once(monkeypatch, pytest.importorskip(module), name, OSError(errno.ENOSPC, "No space left on device"), at)
    status, errors = command()
    assert status == 1 and "Free some space" in errors and not Run(tmp_path / "run").is_finished
    status, errors = command()
    assert status == 0 and "Going on with the run" in errors
    command(out="alone")
    assert weights(tmp_path / "run") == weights(tmp_path / "alone")


def test_too_little_disk_is_refused_before_training(command, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(10**9, 10**9, 1000))
    monkeypatch.delattr(Trainer, "step")
    status, errors = command()
    assert status == 2 and "on a larger disk" in errors


@pytest.mark.parametrize("error", [MemoryError(), torch.OutOfMemoryError("CUDA out of memory. Tried to allocate")])
def test_running_out_of_memory_outside_a_step_is_a_short_message(command, monkeypatch, error):
    failing_once(monkeypatch, saving.Checkpoints, "save", error, at=3)
    status, errors = command()
    assert status == 1 and "Out of memory" in errors and "Traceback" not in errors
    assert "going on from step 2 of 6" in command("--memory", 8)[1]


def test_a_damaged_checkpoint_names_its_remedy_and_the_remedy_works(command, tmp_path, monkeypatch):
    failing_once(monkeypatch, Trainer, "step", KeyboardInterrupt(), at=4)
    assert command()[0] == 130
    (state := tmp_path / "run/work/stage-0/state.pt").write_bytes(state.read_bytes()[:1000])
    status, errors = command()
    assert status == 2 and "missing or damaged" in errors and str(state) in errors
    shutil.rmtree(state.parent)
    assert command()[0] == 0


@pytest.mark.parametrize("name", ["run.json", "report.json", "plugin/plugin.json"])
@pytest.mark.parametrize(("change", "message"), [({"format": 99}, "from a newer Polygraft"), (None, "damaged")])
def test_a_stored_file_that_cannot_be_read_is_refused(command, tmp_path, name, change, message):
    command("--method", "adapter")
    file = tmp_path / "run" / name
    file.write_text(json.dumps(json.loads(file.read_text()) | change) if change else "{")
    if name.startswith("plugin"):
        with pytest.raises(InputError, match=message):
            polygraft.translate(tmp_path / "run", [], pair="de-fr")
    else:
        status, errors = command("--method", "adapter")
        assert status == 2 and message in errors


@pytest.mark.parametrize("command", [polygraft.adapt, polygraft.train, polygraft.compare])
def test_a_recipe_from_a_newer_release_is_refused(command, tmp_path):
    (recipe := tmp_path / "recipe.yaml").write_text("format: 99\n")
    with pytest.raises(InputError, match="from a newer Polygraft"):
        command(recipe=recipe, out=tmp_path / "run")


def test_a_plugin_of_format_1_translates_as_it_did(command, checkpoints, tmp_path):
    command("--method", "adapter", "--set", "learning_rate=0.05")
    lines = sentences("de", 3)
    expected = list(polygraft.translate(tmp_path / "run", lines, pair="de-fr"))
    stored = {"format": 1, "base": str(checkpoints["nllb"]), "kind": "adapter", "size": 8, "targets": ["fr"]}
    (tmp_path / "run/plugin/plugin.json").write_text(json.dumps(stored))
    assert list(polygraft.translate(tmp_path / "run", lines, pair="de-fr")) == expected
    assert expected != list(polygraft.translate(checkpoints["nllb"], lines, pair="de-fr"))


def test_neither_the_base_nor_the_data_nor_a_finished_run_can_be_the_output(command, checkpoints, tmp_path):
    command()
    kept = {
        file: file.read_bytes()
        for folder in (tmp_path, checkpoints["nllb"])
        for file in folder.rglob("*.*")
        if file.is_file()
    }
    for out in (checkpoints["nllb"], tmp_path, tmp_path / "train.de", tmp_path / "run/model"):
        assert command(out=out)[0] == 2
    assert command("--model", tmp_path / "run")[0] == 2
    with pytest.raises(InputError, match="differs in"):
        polygraft.train(
            data=[tmp_path / "train.de", tmp_path / "train.fr"], pair="de-fr", clean=False, out=tmp_path / "run"
        )
    assert kept == {file: file.read_bytes() for file in kept}


def test_a_run_on_a_local_model_opens_no_connection_and_publishes_no_text(checkpoints, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    data = write_bitext(tmp_path)
    settings = {"data": data, "pair": "de-fr", "clean": False}
    runs = [polygraft.adapt(checkpoints["nllb"], **settings, options=QUICK, out=tmp_path / "adapted")]
    runs += [polygraft.train(**settings, network={"layers": 1, "width": 32}, phases=[QUICK], out=tmp_path / "trained")]
    secrets = [
        str(tmp_path),
        str(checkpoints["nllb"]),
        *data[0].read_text().splitlines(),
        *data[1].read_text().splitlines(),
    ]
    for file in (file for run in runs for file in run.model.iterdir()):
        content = file.read_bytes()
        assert not [secret for secret in secrets if secret.encode() in content]


def test_a_base_that_copies_its_source_is_pointed_out(command, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "polygraft.retention.writer.Writer._translate", lambda _, requests, __: [text for text, _ in requests]
    )
    assert "copies most de-fr sources" in command()[1]
    assert "mbart-large-50" in Run(tmp_path / "run").report.notes[0]
