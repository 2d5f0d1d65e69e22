"""Finding a model, and saying what is wrong with one."""

import fnmatch
import shutil

import pytest
import torch
from huggingface_hub import errors
from safetensors.torch import load_file, save_file

from polygraft.core.errors import InputError
from polygraft.models import loading
from polygraft.models.loading import load, load_family, locate


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Replace the hub by one that serves a folder, or raises an error. Returns the folder that it downloads to."""

    def serve(source):
        def download(name, revision, allow_patterns):
            if isinstance(source, type):
                raise source.__new__(source)
            for file in source.iterdir():
                if any(fnmatch.fnmatch(file.name, pattern) for pattern in allow_patterns):
                    shutil.copy(file, snapshot)
            return str(snapshot)

        (snapshot := tmp_path / "snapshot").mkdir()
        monkeypatch.setattr(loading, "snapshot_download", download)
        return snapshot

    yield serve
    loading._download.cache_clear()


def as_pickle(folder, extra=None):
    torch.save(load_file(folder / "model.safetensors") | (extra or {}), folder / "pytorch_model.bin")


def test_a_run_stands_for_its_checkpoint(checkpoints, tmp_path):
    shutil.copytree(checkpoints["t5"], tmp_path / "model")
    model = load(str(tmp_path))
    assert (model.name, model.folder) == (str(tmp_path), tmp_path / "model")


def test_only_the_needed_files_are_downloaded(altered, hub):
    folder = altered("nllb")
    as_pickle(folder)
    (folder / "tf_model.h5").touch()
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n# A model\n")
    snapshot = hub(folder)
    load_family("owner/model")
    assert not list(snapshot.glob("*model.*"))
    assert load("owner/model").licence == "cc-by-nc-4.0"
    assert [file.name for file in snapshot.glob("*model.*")] == ["model.safetensors"]


def test_a_model_with_only_a_pickle_loads_and_saves(checkpoints, altered, hub, tmp_path):
    folder = altered("m2m100")
    as_pickle(folder)
    (folder / "model.safetensors").unlink()
    hub(folder)
    load("owner/model").save(tmp_path / "saved")
    expected = load_file(checkpoints["m2m100"] / "model.safetensors")
    torch.testing.assert_close(load_file(tmp_path / "saved/model.safetensors"), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (errors.GatedRepoError, "is gated.*hf auth login"),
        (errors.RepositoryNotFoundError, "neither a folder nor a model"),
        (errors.LocalEntryNotFoundError, "the network"),
    ],
)
def test_hub_failures(hub, error, message):
    hub(error)
    with pytest.raises(InputError, match=f"'owner/model' .*{message}"):
        locate("owner/model")


@pytest.mark.parametrize("name", ["./nowhere", "/no/where", "runs/first/model", "~/nowhere-at-all", "runs/"])
def test_a_missing_folder_is_not_sought_on_the_hub(hub, name):
    hub(AssertionError)
    with pytest.raises(InputError, match="no model folder at"):
        locate(name)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("model.safetensors", None, "has no weights"),
        ("config.json", "{", "Cannot read the configuration"),
        ("config.json", '{"model_type": "bert"}', "is a bert model. Polygraft works with"),
        ("tokenizer.json", "{", "Cannot read the tokenizer"),
        ("model.safetensors", "version 1 of a pointer file", "Cannot read the weights"),
    ],
)
def test_damaged_checkpoints(altered, file, content, message):
    folder = altered("nllb")
    (folder / file).unlink() if content is None else (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        load(folder)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("nllb", {"config": {"vocab_size": 100}}, "but the model has 100 rows"),
        ("nllb", {"config": {"encoder_layers": 4}}, r"lacks \d+ weights"),
        ("marian", {"config": {"share_encoder_decoder_embeddings": False}}, "separate source and target"),
        (
            "mbart50",
            {"config": {"tokenizer_class": None}, "tokenizer_config": {"tokenizer_class": "MBartTokenizer"}},
            "with a MBartTokenizer",
        ),
    ],
)
def test_unsupported_checkpoints(altered, name, changes, message):
    with pytest.raises(InputError, match=message):
        load(altered(name, **changes))


def test_a_checkpoint_without_a_tokenizer(checkpoints, tmp_path):
    shutil.copytree(checkpoints["t5"], tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "spiece*"))
    with pytest.raises(InputError, match="has no tokenizer"):
        load(tmp_path / "bare")


def test_an_encoder_embedding_that_differs_from_the_decoders_is_refused(altered):
    folder = altered("madlad")
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    tensors["encoder.embed_tokens.weight"] = tensors["lm_head.weight"].clone()
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="different encoder and decoder embeddings"):
        load(folder)


def test_no_code_from_a_checkpoint_runs(altered, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    folder = altered("t5", config={"auto_map": {"AutoModelForSeq2SeqLM": "custom.Model"}})
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    as_pickle(folder, {"extra": Payload()})
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="Cannot read the weights"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_loading_is_silent(checkpoint, capfd):
    load(checkpoint)
    assert capfd.readouterr() == ("", "")
