"""CTranslate2 against transformers, and the guards around both."""

import contextlib

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import POSITIONS, SENTENCES

from polygraft.core.errors import InputError
from polygraft.core.files import cache
from polygraft.core.languages import Direction
from polygraft.models import conversion
from polygraft.models.decoding import Decoder, decoder_for, decoder_of, eager_decoder, loops
from polygraft.models.loading import load, load_family

DE_FR, DE_CS = Direction.parse("de-fr"), Direction.parse("de-cs")
TEXTS = ["Zwei Hunde spielen.", "Wo?", "Die Frau 中 liest."]


def request(family, direction=DE_FR):
    return family.encode_sources(TEXTS, direction), [family.prefix(direction)] * len(TEXTS)


class Scripted:
    """An engine whose labels are a function of the source and the search."""

    device = torch.device("cpu")

    def __init__(self, answer):
        self.answer, self.limits = answer, []

    def searching(self, search):
        return contextlib.nullcontext()

    def run(self, sources, prefixes, search, limit):
        self.limits.append(limit)
        return [
            [*prefix, *self.answer(source, search)][:limit] for source, prefix in zip(sources, prefixes, strict=True)
        ]


@pytest.fixture(scope="module")
def nllb(checkpoints):
    return load_family(checkpoints["nllb"])


def test_both_engines_write_the_same_for_mixed_directions(model):
    sources, prefixes = (a + b for a, b in zip(request(model.family), request(model.family, DE_CS), strict=True))
    labels = decoder_of(model).generate(sources, prefixes)
    assert labels == eager_decoder(model).generate(sources, prefixes)
    assert [ids[: len(prefix)] for ids, prefix in zip(labels, prefixes, strict=True)] == prefixes


@pytest.mark.parametrize("name", ["nllb", "mbart50", "marian"])
def test_decoding_stops_at_the_last_position(checkpoints, name):
    model = load(checkpoints[name])
    [labels] = decoder_of(model).generate([[20] * POSITIONS], [model.family.prefix(DE_FR)])
    assert len(labels) == POSITIONS


def test_marian_with_a_trained_pad_row(checkpoints):
    model = load(checkpoints["marian"])
    model.head_weight[model.family.pad] = model.head_weight[20] * 3
    model.head_bias[model.family.pad] = 50
    labels = decoder_of(model).generate(*request(model.family))
    assert labels == eager_decoder(model).generate(*request(model.family))
    assert all(model.family.pad not in ids for ids in labels)


def test_stored_generation_settings_are_ignored_and_kept(checkpoints, altered):
    model = load(altered("mbart50", generation_config={"forced_bos_token_id": 9, "no_repeat_ngram_size": 2}))
    model.network.train()
    assert eager_decoder(model).generate(*request(model.family)) == decoder_for(checkpoints["mbart50"]).generate(
        *request(model.family)
    )
    assert model.network.generation_config.forced_bos_token_id == 9
    assert all(module.training for module in model.network.modules())


@pytest.mark.parametrize("make", [decoder_of, eager_decoder])
def test_sampling_repeats_for_a_seed(checkpoints, make):
    decoder = make(load(checkpoints["nllb"]))
    state = torch.get_rng_state()
    first, other, again = (decoder.generate(*request(decoder.family), temperature=1, seed=seed) for seed in (1, 2, 1))
    assert first == again != other
    assert decoder.generate(*request(decoder.family), temperature=1, top_k=1) == decoder.generate(
        *request(decoder.family)
    )
    assert torch.equal(state, torch.get_rng_state())


def test_a_converted_decoder_and_its_model_are_independent(checkpoints):
    model = load(checkpoints["flan"])
    before, decoder = (
        {name: t.clone() for name, t in model.network.state_dict().items()},
        decoder_of(model, exact=False),
    )
    labels = decoder.generate(*request(model.family), beam=2)
    torch.testing.assert_close(model.network.state_dict(), before, rtol=0, atol=0)
    model.head_weight.neg_()
    assert decoder.generate(*request(model.family), beam=2) == labels


def test_conversions_are_cached_renewed_and_bounded(altered, monkeypatch, tmp_path):
    monkeypatch.setenv("POLYGRAFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(conversion, "CACHE_BYTES", 1)
    folder = altered("t5")
    labels = decoder_for(folder).generate(*request(load_family(folder)))
    with monkeypatch.context() as patch:
        patch.delattr(conversion, "load")
        assert decoder_for(folder).generate(*request(load_family(folder))) == labels
    model = load(folder)
    model.head_weight.data = model.head_weight.flip(0)
    model.save(tmp_path / "changed")
    (tmp_path / "changed/model.safetensors").replace(folder / "model.safetensors")
    assert decoder_for(folder).generate(*request(model.family)) != labels
    assert len(list(cache("ctranslate2").glob("*/model.bin"))) == 1


@given(st.lists(st.sampled_from([*SENTENCES["de"], ""]), max_size=300))
def test_translations_come_in_the_order_of_their_texts(nllb, texts):
    assert Decoder(nllb, Scripted(lambda source, _: source[1:])).translate(texts, DE_FR) == texts


def test_a_text_longer_than_the_model_loses_nothing(nllb):
    decoder, text = Decoder(nllb, Scripted(lambda source, _: source[1:])), " ".join(SENTENCES["de"] * 6)
    assert decoder.translate([text], DE_FR) == [text]
    with pytest.raises(InputError, match=f"this model reads {POSITIONS}"):
        decoder.generate(nllb.encode_sources([text], DE_FR), [nllb.prefix(DE_FR)])


def test_a_wordy_script_gets_room_and_a_loop_does_not(nllb):
    wordy, looping = Scripted(lambda *_: [*range(10, 60), nllb.eos]), Scripted(lambda *_: [10, 11] * 200)
    assert Decoder(nllb, wordy).generate([[5] * 6], [[]]) == [[*range(10, 60), nllb.eos]]
    assert Decoder(nllb, looping).generate([[5] * 6], [[]]) == [[10, 11] * 14]
    assert looping.limits == [28]


def test_a_loop_is_retried_with_a_guard(nllb, caplog):
    decoder = Decoder(nllb, Scripted(lambda source, search: source[1:] if search.no_repeat_ngram_size else [10] * 200))
    assert decoder.translate(TEXTS[:2], DE_FR) == TEXTS[:2]
    assert decoder.translate(TEXTS[:2], DE_FR, retry=False) != TEXTS[:2]
    assert not caplog.text


def test_a_loop_that_persists_is_reported(nllb, caplog):
    Decoder(nllb, Scripted(lambda *_: [10] * 200)).translate(["Wo?"], DE_FR)
    assert "de-fr: 1 translations repeat themselves or were cut off, as for: Wo?" in caplog.text


def test_a_repetition_in_the_source_is_no_loop(nllb):
    text = " ".join(["Wo?"] * 12)
    decoder = Decoder(nllb, Scripted(lambda source, search: [] if search.no_repeat_ngram_size else source[1:]))
    assert decoder.translate([text], DE_FR) == [text]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [([], False), ([1] * 11, False), ([1] * 12, True), ([9, *[1, 2, 3, 4] * 3, 8], True), ([*range(20)] * 2, False)],
)
def test_what_counts_as_a_loop(ids, expected):
    assert loops(ids) == expected


@pytest.mark.parametrize("settings", [{"beam": 0}, {"temperature": -1}, {"temperature": 1, "beam": 2}])
def test_impossible_searches(nllb, settings):
    with pytest.raises(InputError, match="beam"):
        Decoder(nllb, Scripted(None)).translate(TEXTS, DE_FR, **settings)


def test_a_trained_model_translates(shared):
    decoder, texts = decoder_for(shared / "models/captions-nllb-tiny"), ["Zwei Hunde spielen im Schnee."]
    assert decoder.translate(texts, Direction.parse("de-en"), beam=3) == ["Two dogs play in the snow."]


@pytest.mark.parametrize("exact", [True, False])
def test_transformers_decodes_on_a_card_that_ctranslate2_cannot_use(checkpoint, exact, monkeypatch):
    expected = decoder_for(checkpoint).translate(SENTENCES["de"][:2], DE_FR, retry=False)
    monkeypatch.setattr("polygraft.models.cards.current", lambda: torch.device("cpu"))
    monkeypatch.setattr("polygraft.models.cards.suits_ctranslate2", lambda: False)
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: True)
    monkeypatch.delattr("ctranslate2.Translator")
    decoder = decoder_for(checkpoint, exact=exact)
    found = decoder.translate(SENTENCES["de"][:2], DE_FR, retry=False)
    assert found == expected if exact else decoder._engine.model.network.dtype == torch.bfloat16
