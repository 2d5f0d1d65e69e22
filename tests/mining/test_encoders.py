import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from polygraft import InputError
from polygraft.core.languages import Language
from polygraft.mining import encoders
from polygraft.mining.encoders import SentenceEncoder, TranslationEncoder, load_encoder

GERMAN = Language.parse("de")
SENTENCES = ["Ja.", "Der Hund läuft über die Wiese. " * 80, "Zwei Kinder spielen."]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    pytest.importorskip("sentence_transformers")
    folder = tmp_path_factory.mktemp("bert")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ja", "der", "hund", "zwei", "kinder"]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokens), **shape)).save_pretrained(folder)
    return folder


def assert_independent_of_the_batch(encoder):
    alone = np.concatenate([encoder.embed([sentence], GERMAN) for sentence in SENTENCES])
    distances = np.linalg.norm(encoder.embed(SENTENCES, GERMAN)[:, None] - alone, axis=-1)
    assert distances.diagonal().max() < 0.2 * distances[~np.eye(3, dtype=bool)].min()


def test_every_family_serves_as_an_encoder(checkpoint):
    encoder = load_encoder(checkpoint)
    assert isinstance(encoder, TranslationEncoder)
    assert_independent_of_the_batch(encoder)


def test_a_sentence_encoder_loads_from_a_folder(bert):
    encoder = load_encoder(bert)
    assert isinstance(encoder, SentenceEncoder)
    assert_independent_of_the_batch(encoder)


def test_the_fingerprint_follows_the_weights(checkpoints):
    first, again, changed = (load_encoder(checkpoints["nllb"]) for _ in range(3))
    changed.network.embed_tokens.weight[5, 0] += 1
    assert first.fingerprint == again.fingerprint != changed.fingerprint


def test_a_default_that_cannot_be_loaded_is_replaced_with_a_warning(bert, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(encoders, "DEFAULT", str(tmp_path / "absent"))
    monkeypatch.setattr(encoders, "FALLBACK", str(bert))
    assert load_encoder().name == str(bert)
    assert f"absent cannot be loaded, so mining uses {bert}" in caplog.text


@pytest.mark.parametrize(("config", "message"), [("{", "not a model's configuration"), ("{}", "Cannot load")])
def test_a_named_encoder_is_never_replaced(tmp_path, config, message):
    pytest.importorskip("sentence_transformers")
    (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match=message):
        load_encoder(tmp_path)
