"""Every method on every family: adapt, save, reload in stock transformers, translate, export."""

import re

import pytest
import torch
import transformers
from bitexts import QUICK, sentences, write_bitext
from safetensors.torch import load_file

import polygraft
from polygraft.api.adaptation.delivering import Candidate
from polygraft.api.opening import open_decoder
from polygraft.core.languages import Direction
from polygraft.methods.registry import METHODS
from polygraft.models.decoding import decoder_for, eager_decoder
from polygraft.models.loading import load

pytestmark = pytest.mark.usefixtures("fluent_base")


def changed(base, adapted):
    before, after = (load(folder).network.state_dict() for folder in (base, adapted))
    assert {name: value.shape for name, value in before.items()} == {name: value.shape for name, value in after.items()}
    return {name for name in before if not torch.equal(before[name], after[name])}


def adapt(checkpoint, folder, method, options=None, **settings):
    settings = {"pair": "de-fr", "keep": "en-fr", "budget": 100, "clean": False, **settings}
    few = {name: 6 for name in ("fisher_sentences", "old_sentences") if name in METHODS[method].model_fields}
    options = QUICK | few | (options or {})
    return polygraft.adapt(
        checkpoint, write_bitext(folder), out=folder / "run", method=method, options=options, **settings
    )


PLUGINS = [name for name, method in METHODS.items() if method().saves_plugin]


@pytest.fixture
def trained(monkeypatch):
    """What the model in memory makes of two sentences once it has learnt, before anything is saved."""
    found, measure = [], Candidate.measure

    def spy(candidate, audit):
        decoder = eager_decoder(candidate.job.model)
        found[:] = decoder.translate(sentences("de", 2), Direction.parse("de-fr"), retry=False)
        return measure(candidate, audit)

    monkeypatch.setattr(Candidate, "measure", spy)
    return found


def has_learnt(run):
    curves = (curve for curve in run.report.curves if not curve.stage.startswith(("Probing", "Finding")))
    losses = next(curve.points for curve in curves if curve.name == "validation loss")
    return min(loss for _, loss in losses[1:]) < losses[0][1]


@pytest.mark.parametrize("method", PLUGINS)
def test_a_plugin_reloads_and_translates_as_it_did(checkpoint, method, tmp_path, trained):
    run = adapt(checkpoint, tmp_path, method)
    assert run.report.plugin and not run.model.exists() and has_learnt(run)
    assert open_decoder(run.folder).translate(sentences("de", 2), Direction.parse("de-fr"), retry=False) == trained


@pytest.mark.parametrize("method", [name for name in METHODS if name not in PLUGINS])
def test_the_result_is_a_stock_checkpoint_of_the_same_size(checkpoint, method, tmp_path, monkeypatch, trained):
    run = adapt(checkpoint, tmp_path, method, grow_vocabulary=False)

    _, account = transformers.AutoModelForSeq2SeqLM.from_pretrained(run.model, output_loading_info=True)
    assert not account["missing_keys"] and not account["unexpected_keys"]
    names = changed(checkpoint, run.model)
    assert names
    if method == "lcca":  # only the FFNs of the middle one of three layers
        assert all(re.search(r"(layers|block)\.1\.(fc[12]|layer\.\d\.DenseReluDense)\.", name) for name in names)
        assert {"encoder" in name for name in names} == {True, False}
    assert has_learnt(run)

    lines, direction = sentences("de", 2), Direction.parse("de-fr")
    stock = eager_decoder(load(run.model)).translate(lines, direction, retry=False)
    assert decoder_for(run.folder).translate(lines, direction, retry=False) == stock == trained
    assert len(list(polygraft.translate(run.folder, lines, pair="de-fr"))) == 2
    polygraft.export(run.folder, out=tmp_path / "exported")
    assert (tmp_path / "exported" / "model.bin").is_file()

    card = (run.model / "README.md").read_text()
    assert str(tmp_path) not in card and str(checkpoint) not in card
    monkeypatch.chdir(run.model)
    scope = {}
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1].replace("=200", "=4"), scope)
    assert scope["ids"] == load(run.model).family.encode_sources([scope["text"]], direction)[0]


def test_a_new_language_trains_its_rows_and_stays_stock(checkpoint, tmp_path):
    data = write_bitext(tmp_path)
    data[1].rename(new := tmp_path / "train.kab")
    new.write_text("".join(f"{line} ɣ ɛ\n" for line in new.read_text().splitlines()))
    settings = {"pair": "de-kab", "add_language": "kab", "keep": "en-fr", "budget": 100, "clean": False}
    run = polygraft.adapt(checkpoint, [data[0], new], out=tmp_path / "run", options=QUICK, **settings)

    assert run.report.vocabulary.added_languages == ["kab"]
    assert {"ɣ", "ɛ"} <= set(run.report.vocabulary.missing_characters)
    family = load(run.model).family
    assert family.decode(family.encode_targets(["ɣ ɛ"], Direction.parse("de-kab"))) == ["ɣ ɛ"]
    losses = next(curve.points for curve in run.report.curves if curve.name == "validation loss")
    assert losses[-1][1] < losses[0][1]
    polygraft.export(run.folder, out=tmp_path / "exported")


def test_the_papers_methods_report_missing_characters_and_leave_the_vocabulary(checkpoints, tmp_path):
    data = write_bitext(tmp_path)
    data[1].write_text(data[1].read_text().replace("\n", " ɣ\n"))
    settings = {"pair": "de-fr", "method": "finetune", "options": QUICK, "clean": False}
    report = polygraft.adapt(checkpoints["nllb"], data, out=tmp_path / "run", **settings).report
    assert "ɣ" in report.vocabulary.missing_characters
    assert (report.vocabulary.added_pieces, report.parameters_after) == (0, report.parameters_before)


def test_graft_leaves_frozen_layers_bit_identical(checkpoints, tmp_path):
    run = adapt(checkpoints["nllb"], tmp_path, "graft", {"layers": 1, "embeddings": False}, grow_vocabulary=False)
    assert all(".layers.2." in name for name in changed(checkpoints["nllb"], run.model))


@pytest.mark.parametrize(
    "options",
    [{"literal_copy": True}, {"divergence": "reverse"}, {"contrastive": 0}, {"penalty": 9}]
    + [{"learner": learner} for learner in ("serial", "adapter", "lora", "prefix", "none")],
)
def test_each_option_of_lcca_changes_the_result(checkpoints, tmp_path, options):
    (tmp_path / "plain").mkdir()
    plain = adapt(checkpoints["nllb"], tmp_path / "plain", "lcca")
    run = adapt(checkpoints["nllb"], tmp_path, "lcca", options)
    assert (
        changed(plain.model, run.model)
        == changed(checkpoints["nllb"], run.model)
        == changed(checkpoints["nllb"], plain.model)
    )


def test_the_learning_stage_alone_is_a_plugin_for_its_target_language(checkpoints, tmp_path):
    base, lines = checkpoints["nllb"], sentences("de", 4)
    run = adapt(base, tmp_path, "lcca", {"consolidate": False, "learning_rate": 0.05})

    def translate(model, pair):
        return list(polygraft.translate(model, lines, pair=pair))

    assert run.report.plugin and not run.model.exists()
    assert len(load_file(run.plugin / "plugin.safetensors")) == 8
    assert translate(run.folder, "de-fr") != translate(base, "de-fr")
    assert translate(run.folder, "de-en") == translate(base, "de-en")
