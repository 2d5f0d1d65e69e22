"""The forward pass in parts, and saving."""

import copy
import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM

from polygraft.core.errors import PolygraftError
from polygraft.models.loading import load

SOURCES, MASK = torch.tensor([[5, 6, 7, 8], [9, 10, 11, 12]]), torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])
INPUTS = torch.tensor([[2, 13, 14], [2, 15, 16]])


@torch.no_grad()
def logits(network):
    return network(input_ids=SOURCES, attention_mask=MASK, decoder_input_ids=INPUTS).logits


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_the_parts_add_up_to_the_stock_logits(checkpoint, model):
    hidden = model.decode(INPUTS, model.encode(SOURCES, MASK), MASK)
    ours = torch.nn.functional.linear(hidden, model.head_weight, model.head_bias)
    torch.testing.assert_close(ours, logits(AutoModelForSeq2SeqLM.from_pretrained(checkpoint)))


def test_a_loaded_model_is_frozen(checkpoint, model):
    assert not model.network.training
    assert not any(parameter.requires_grad for parameter in model.network.parameters())
    assert len(model.embeddings()) == (2 if checkpoint.name in ("flan", "madlad") else 1)


def test_no_layer_is_dropped_in_training(altered):
    model = load(
        altered(
            "m2m100",
            config={"encoder_layerdrop": 1.0, "decoder_layerdrop": 1.0, "dropout": 0.0, "attention_dropout": 0.0},
        )
    )
    torch.testing.assert_close(logits(model.network), logits(model.network.train()))


def test_marian_names_what_must_not_train(checkpoints):
    model = load(checkpoints["marian"])
    fixed = {id(parameter) for parameter in model.fixed_parameters()}
    unsaved = {id(p) for name, p in model.network.named_parameters() if name not in weights(checkpoints["marian"])}
    assert fixed == unsaved != set()
    assert model.frozen_rows == [model.family.start]


@pytest.mark.parametrize("name", ["flan", "madlad"])
def test_a_separate_head_survives_tying_and_copying(altered, name):
    model = load(altered(name))
    before, twin = logits(model.network), copy.deepcopy(model)
    twin.network.tie_weights()
    assert torch.equal(logits(twin.network), before)


def test_madlad_without_a_shared_table(checkpoints, altered, tmp_path):
    folder = altered("madlad")
    tensors = {name: tensor.clone() for name, tensor in weights(folder).items()}
    tensors["decoder.embed_tokens.weight"] = tensors.pop("shared.weight")
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    model = load(folder)
    model.save(tmp_path / "saved")
    assert len(model.embeddings()) == 2
    assert torch.equal(logits(load(tmp_path / "saved").network), logits(load(checkpoints["madlad"]).network))


def test_a_saved_model_is_stock_and_differs_only_where_it_trained(checkpoint, model, tmp_path):
    model.family.feed_forward(model.family.layers(model.network, "decoder")[-2]).output.weight.add_(0.1)
    model.save(tmp_path)
    stock, account = AutoModelForSeq2SeqLM.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(account.values())
    torch.testing.assert_close(logits(stock), logits(model.network), atol=1e-4, rtol=1e-4)
    model.family.prepare(stock)  # T5's fused activation rounds differently
    assert torch.equal(logits(stock), logits(model.network))
    before, after = weights(checkpoint), weights(tmp_path)
    assert before.keys() == after.keys()
    assert sum(not torch.equal(before[name], after[name]) for name in before) == 1


@pytest.mark.parametrize(
    ("stored", "loaded"),
    [(torch.float16, torch.float32), (torch.float32, torch.bfloat16), (torch.float16, torch.bfloat16)],
)
def test_saving_restores_the_stored_precision(altered, tmp_path, stored, loaded):
    folder = altered("nllb", config={"dtype": str(stored).removeprefix("torch.")})
    original = {name: tensor.to(stored, copy=True) for name, tensor in weights(folder).items()}
    save_file(original, folder / "model.safetensors", {"format": "pt"})
    model = load(folder, loaded)
    model.save(tmp_path / "saved")
    assert model.head_weight.dtype == loaded
    assert AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "saved").dtype == stored
    torch.testing.assert_close(weights(tmp_path / "saved"), original, rtol=0, atol=0)


def test_saved_files_hold_no_local_path(altered, tmp_path):
    paths = {"name_or_path": "/home/ada/model", "special_tokens_map_file": "/home/ada/map.json"}
    load(altered("m2m100", tokenizer_config=paths, config={"_name_or_path": "/home/ada"})).save(tmp_path / "saved")
    everything = b"".join(file.read_bytes() for file in (tmp_path / "saved").iterdir())
    assert b"/home/ada" not in everything
    assert str(tmp_path).encode() not in everything


def test_mbart_is_saved_with_what_the_stock_converter_needs(altered, tmp_path):
    load(altered("mbart50", config={"tokenizer_class": None, "normalize_before": None})).save(tmp_path / "saved")
    config = json.loads((tmp_path / "saved/config.json").read_text())
    assert (config["tokenizer_class"], config["normalize_before"]) == ("MBart50Tokenizer", True)


def test_weights_that_are_not_finite_are_not_saved(checkpoints, tmp_path):
    model = load(checkpoints["t5"])
    model.head_weight[3, 3] = torch.nan
    with pytest.raises(PolygraftError, match=r"'shared.weight' holds values that are not finite"):
        model.save(tmp_path / "saved")
    assert not (tmp_path / "saved").exists()


def test_a_wrapped_layer_is_not_saved(checkpoints, tmp_path):
    model = load(checkpoints["nllb"])
    model.encoder.layers[1].fc1 = torch.nn.Sequential(model.encoder.layers[1].fc1)
    with pytest.raises(PolygraftError, match=r"layers.1.fc1.*Fold or detach"):
        model.save(tmp_path)
