"""Export to CTranslate2, by function and by command."""

import ctranslate2
import pytest
from transformers import AutoTokenizer

from polygraft.api.export import export
from polygraft.cli.main import main
from polygraft.core.errors import InputError, PolygraftError
from polygraft.core.languages import Direction, Language
from polygraft.models import export as exporting
from polygraft.models.decoding import eager_decoder
from polygraft.models.vocabulary import extend


def test_a_grown_run_of_any_family_exports(model, tmp_path):
    faroese = Language.parse("fo")
    extend(model, {faroese: ["Maðurin súkklar."]}, [faroese])
    model.save(tmp_path / "run/model")
    result = export(tmp_path / "run", out=tmp_path / "out")
    assert result.largest_difference < 1e-3

    direction, tokenizer = Direction(Language.parse("de"), faroese), AutoTokenizer.from_pretrained(tmp_path / "out")
    [source], prefix = model.family.encode_sources(["Wo?"], direction), model.family.prefix(direction)
    [translation] = ctranslate2.Translator(str(tmp_path / "out")).translate_batch(
        [tokenizer.convert_ids_to_tokens(source)],
        [tokenizer.convert_ids_to_tokens(prefix)],
        beam_size=1,
        max_decoding_length=5,
    )
    [labels] = eager_decoder(model).generate([source], [prefix])
    assert translation.hypotheses[0] == [
        model.family.tokens[index] for index in labels[:5] if index != model.family.eos
    ]


@pytest.mark.parametrize("quantization", ["float16", "bfloat16", "int8"])
def test_quantization_shrinks_the_weights(checkpoints, tmp_path, quantization):
    for kind in ("float32", quantization):
        export(checkpoints["marian"], out=tmp_path / kind, quantization=kind)
    assert (tmp_path / quantization / "model.bin").stat().st_size < 0.6 * (
        tmp_path / "float32/model.bin"
    ).stat().st_size


def test_a_wrong_conversion_is_not_delivered(checkpoints, tmp_path, monkeypatch):
    def convert_with_shifted_rows(model, folder, quantization, convert=exporting.convert):
        model.head_weight.data = model.head_weight.roll(1, 0)
        convert(model, folder, quantization)

    monkeypatch.setattr(exporting, "convert", convert_with_shifted_rows)
    with pytest.raises(PolygraftError, match=r"log-probabilities differ.*Nothing was written"):
        export(checkpoints["nllb"], out=tmp_path / "out", quantization="int8")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"to": "onnx"}, "Cannot export to 'onnx'"),
        ({"quantization": "int9"}, "Did you mean int8"),
        ({"quantization": "float16"}, "T5 models overflow in float16"),
    ],
)
def test_impossible_requests(checkpoints, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        export(checkpoints["t5"], out=tmp_path / "out", **settings)


def test_a_plug_in_cannot_be_exported(tmp_path):
    (tmp_path / "run/plugin").mkdir(parents=True)
    with pytest.raises(InputError, match="holds a plug-in, not a whole model"):
        export(tmp_path / "run", out=tmp_path / "out")


def test_the_command_reports_its_check_and_never_overwrites(checkpoints, tmp_path, capsys):
    command = ["export", str(checkpoints["nllb"]), "--to", "ctranslate2", "--out", str(tmp_path)]
    assert main(command) == 0
    assert "log-probabilities differ from the checkpoint's by" in capsys.readouterr().out
    assert main(command) == 2
    assert "already exists" in capsys.readouterr().err


def test_quantizing_leaves_the_model_as_it_was(model, tmp_path):
    before = [weight.clone() for weight in model.network.parameters()]
    exporting.convert(model, tmp_path, "int8")
    assert all(weight.equal(same) for weight, same in zip(model.network.parameters(), before, strict=True))
