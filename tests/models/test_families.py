"""Token layouts, languages and layer names."""

import json
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import SENTENCES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from polygraft.core.errors import InputError
from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.models.loading import load_family

DE_FR = Direction.parse("de-fr")
GERMAN, FRENCH = SENTENCES["de"], SENTENCES["fr"]


@pytest.mark.parametrize(
    ("name", "opening", "prefix", "pad_eos_start_unk"),
    [
        ("nllb", "deu_Latn", "fra_Latn", (1, 2, 2, 3)),
        ("m2m100", "__de__", "__fr__", (1, 2, 2, 3)),
        ("mbart50", "de_DE", "fr_XX", (1, 2, 2, 3)),
        ("marian", ">>fra<<", "", (-1, 0, -1, 1)),
        ("t5", "▁translate▁German▁to▁French:", "", (0, 1, 0, 2)),
        ("flan", "▁translate▁German▁to▁French:", "", (0, 1, 0, 2)),
        ("madlad", "▁<2fr>", "", (1, 2, 0, 0)),
    ],
)
def test_token_layout(checkpoints, name, opening, prefix, pad_eos_start_unk):
    family = load_family(checkpoints[name])
    [source], [labels] = family.encode_sources(["Zwei Hunde"], DE_FR), family.encode_targets(["Deux chiens"], DE_FR)
    spelt = ["".join(family.tokens[index] for index in ids) for ids in (source, labels, family.prefix(DE_FR))]
    assert spelt == [f"{opening}▁Zwei▁Hunde</s>", f"{prefix}▁Deux▁chiens</s>", prefix]
    assert [family.pad, family.eos, family.start, family.unk] == [i % len(family.tokens) for i in pad_eos_start_unk]
    assert family.allows_fp16 == (family.config.model_type != "t5")


def stock_ids(folder, name):
    tokenizer = load_family(folder).tokenizer
    codes = {"nllb": ("deu_Latn", "fra_Latn"), "m2m100": ("de", "fr"), "mbart50": ("de_DE", "fr_XX")}
    opening = {"marian": ">>fra<< ", "madlad": "<2fr> "}.get(name, "translate German to French: ")
    if name in codes:
        tokenizer.src_lang, tokenizer.tgt_lang, opening = *codes[name], ""
    encoded = tokenizer([opening + line for line in GERMAN], text_target=FRENCH)
    return encoded["input_ids"], encoded["labels"]


def test_ids_are_those_of_the_stock_tokenizer(checkpoint, family):
    ours = family.encode_sources(GERMAN, DE_FR), family.encode_targets(FRENCH, DE_FR)
    assert ours == stock_ids(checkpoint, checkpoint.name)


@pytest.mark.parametrize(
    ("name", "pair", "source", "labels"),
    [
        ("m2m100", "en-pt", [128022, 65761, 55185, 5, 2], [128075, 3846, 276, 4, 6631, 5, 2]),
        ("marian", "en-pt", [39141, 25006, 54334, 28, 44670], [35811, 9, 33962, 28, 44670]),
        ("marian", "en:pt-BR", [38844, 25006, 54334, 28, 44670], [35811, 9, 33962, 28, 44670]),
    ],
)
def test_golden_ids_of_published_tokenizers(shared, name, pair, source, labels):
    family, direction = load_family(shared / "tokenizers" / name), Direction.parse(pair)
    assert family.encode_sources(["Hello world."], direction) == [source]
    assert family.encode_targets(["Olá, mundo."], direction) == [labels]
    assert family.decode([labels]) == ["Olá, mundo."]


def test_published_mbart_settings_put_the_tags_after_the_pieces(shared, checkpoints, tmp_path):
    folder = shutil.copytree(shared / "tokenizers/mbart50", tmp_path / "mbart", copy_function=shutil.copyfile)
    folder.chmod(0o700)
    shutil.copy(checkpoints["mbart50"] / "sentencepiece.bpe.model", folder)
    family = load_family(folder)
    assert len(family.targets) == 52
    assert family.tag(ENGLISH) - len(family.ids) == 250004 - 250054


def test_every_published_nllb_tag_is_reached_by_its_language(altered):
    folder = altered(
        "nllb", tokenizer_config={"extra_special_tokens": FAIRSEQ_LANGUAGE_CODES}, config={"vocab_size": 500}
    )
    family = load_family(folder)
    reached = {family.tokens[family.tag(Language.parse(str(language)))] for language in family.targets}
    assert reached == set(FAIRSEQ_LANGUAGE_CODES)


@pytest.mark.parametrize(
    ("name", "written", "tag"),
    [
        ("mbart50", "de-AT", "de_DE"),
        ("mbart50", "ar-EG", "ar_AR"),
        ("mbart50", "Chinese", "zh_CN"),
        ("m2m100", "Northern Sotho", "__ns__"),
        ("m2m100", "nob_Latn", "__no__"),
        ("madlad", "Czech", "<2cs>"),
    ],
)
def test_names_reach_tags(checkpoints, name, written, tag):
    family = load_family(checkpoints[name])
    assert family.tokens[family.tag(Language.parse(written))] == tag


@pytest.mark.parametrize("name", ["nllb", "m2m100", "mbart50", "marian", "madlad"])
@pytest.mark.parametrize("pair", ["de-fo", "fo-de"])
def test_an_unknown_language_never_becomes_unk(checkpoints, name, pair):
    family, direction = load_family(checkpoints[name]), Direction.parse(pair)
    assert not family.supports(direction)
    with pytest.raises(InputError, match=r"'fo' \(Faroese\).*--add-language fo"):
        family.encode_sources(["Hallo"], direction)


def test_prompted_models_take_any_language_but_claim_few(checkpoints):
    t5, flan = load_family(checkpoints["t5"]), load_family(checkpoints["flan"])
    assert t5.supports(Direction.parse("de-fo"))
    assert list(map(str, t5.targets)) == ["en", "de", "fr", "ro"]
    assert list(map(str, flan.sources)) == ["en", "de", "fr", "ro", "es", "cs", "fi", "ru", "tr"]


def test_marian_with_one_target_has_no_tag(bilingual_marian):
    family = load_family(bilingual_marian)
    assert family.encode_sources(["Mann"], DE_FR) == [[*family.encode_text(["Mann"], "source")[0], family.eos]]
    assert not family.supports(DE_FR.reversed())


@pytest.mark.parametrize("group", ["mul", "ROMANCE", "roa"])
def test_marian_for_a_group_reads_anything_and_claims_what_its_card_lists(altered, group):
    folder = altered("marian", tokenizer_config={"source_lang": group})
    (folder / "README.md").write_text("---\nlanguage: [it, no, roa]\n---\n")
    family = load_family(folder)
    assert list(map(str, family.sources)) == ["it", "no"]
    assert family.supports(Direction.parse("fo-de"))


def test_the_state_of_a_saved_tokenizer_does_not_matter(checkpoints, altered):
    folder = altered("nllb", tokenizer_config={"legacy_behaviour": True, "src_lang": "ces_Latn", "model_max_length": 4})
    layout = json.loads((folder / "tokenizer.json").read_text())
    layout["truncation"] = {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0}
    (folder / "tokenizer.json").write_text(json.dumps(layout))
    expected = load_family(checkpoints["nllb"]).encode_sources(GERMAN, DE_FR)
    assert load_family(folder).encode_sources(GERMAN, DE_FR) == expected


@given(
    st.lists(
        st.sampled_from(["</s>", "<pad>", "<s>", "fra_Latn", "fr_XX", "__fr__", ">>deu<<", "<2de>", "中", " ", "a"])
    )
)
def test_data_never_becomes_a_control_token(family, parts):
    [labels] = family.encode_targets(["".join(parts)], DE_FR)
    assert family.control.isdisjoint(labels[len(family.prefix(DE_FR)) : -1])


@given(st.lists(st.sampled_from(" ".join(FRENCH).split()), max_size=400))
def test_text_of_any_length_round_trips(family, words):
    [labels] = family.encode_targets([" ".join(words)], DE_FR)
    assert family.decode([[*labels, family.pad]]) == [" ".join(words)]


def test_an_unknown_character_stays_visible(family):
    assert family.decode(family.encode_targets(["un 中 homme"], DE_FR)) == ["un <unk> homme"]


@pytest.mark.parametrize("stack", ["encoder", "decoder"])
def test_the_feed_forward_is_what_the_layer_computes(model, stack):
    layers = model.family.layers(model.network, stack)
    ffn, seen = model.family.feed_forward(layers[-2]), {}
    ffn.inputs[0].register_forward_pre_hook(lambda _, inputs: seen.setdefault("x", inputs[0]))
    ffn.output.register_forward_hook(lambda _, __, output: seen.setdefault("y", output))
    ids = torch.tensor([[5, 6, 7]])
    model.network(input_ids=ids, decoder_input_ids=ids)
    x, linear = seen["x"], torch.nn.functional.linear
    inner = ffn.activation(linear(x, ffn.inputs[0].weight, ffn.inputs[0].bias))
    inner = inner * ffn.inputs[1](x) if len(ffn.inputs) == 2 else inner
    assert len(layers) == 3
    torch.testing.assert_close(linear(inner, ffn.output.weight, ffn.output.bias), seen["y"])
