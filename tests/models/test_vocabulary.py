"""New characters, subwords and tags. The Chinese and Faroese sentences are model-written."""

import shutil
import unicodedata
from collections import Counter

import ctranslate2
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import BART_SHAPE, SENTENCES
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language
from polygraft.models.decoding import decoder_of, eager_decoder
from polygraft.models.engines import spelt
from polygraft.models.growth import merges, rows
from polygraft.models.loading import load, load_family
from polygraft.models.vocabulary import audit, extend

DE, FR, ES, ZH, FO = map(Language.parse, ["de", "fr", "es", "zh", "fo"])
OLD = {Language.parse(code): lines for code, lines in SENTENCES.items()}
CHINESE = ["你好，朋友！", "我们喜欢读书。", "朋友们喜欢你吗？"]
FAROESE = ["Maðurin súkklar gjøgnum býin.", "Hundarnir spæla úti."]
NEW = {ZH: CHINESE * 30, FO: FAROESE * 50}


def stock_ids(tokenizer, texts):
    tokenizer.tgt_lang = getattr(tokenizer, "src_lang", None)  # M2M-100 wants one even with no tags
    return tokenizer(text_target=texts, add_special_tokens=False)["input_ids"]


@pytest.fixture(scope="module")
def grown(checkpoint, tmp_path_factory):
    """The base, the model with Chinese and Faroese, what was added, and the folder that it is saved in."""
    model, folder = load(checkpoint), tmp_path_factory.mktemp("grown")
    growth = extend(model, OLD | NEW, [ZH, FO])
    model.save(folder)
    return load(checkpoint), model, growth, folder


def test_the_audit_counts_what_becomes_unknown(family):
    texts = ["Mann {中}", "中\tMann", unicodedata.normalize("NFD", "fährt"), "Ｍann"]
    assert audit(family, iter(texts)) == {"中": 2, "{": 1, "}": 1}


def test_no_id_moves_and_no_old_row_changes(grown):
    base, model, growth, _ = grown
    kept = {token: index for token, index in base.family.ids.items() if index not in base.frozen_rows}
    assert kept.items() <= model.family.ids.items()
    assert growth.rows == sorted(model.family.ids[token] for token in model.family.ids.keys() - base.family.ids.keys())
    assert len(model.head_weight) == max(model.family.ids.values()) + 1
    for before, after in zip(base.embeddings(), model.embeddings(), strict=True):
        assert torch.equal(before[list(kept.values())], after[list(kept.values())])
        assert torch.equal(before[base.family.pad], after[model.family.pad])


def test_old_text_is_split_as_before(grown):
    base, model, *_ = grown
    lines = [line for lines in OLD.values() for line in lines]
    for side in ("source", "target"):
        assert model.family.encode_text(lines, side) == base.family.encode_text(lines, side)


def test_new_text_round_trips_in_subwords_with_its_own_punctuation(grown):
    _, model, growth, folder = grown
    family, tokenizer, texts = load_family(folder), AutoTokenizer.from_pretrained(folder), CHINESE + FAROESE
    ids = family.encode_text(texts, "target")
    assert ids == stock_ids(tokenizer, texts) == model.family.encode_text(texts, "target")
    assert family.decode(ids) == tokenizer.batch_decode(ids, skip_special_tokens=True) == texts
    assert all(len(row) < 0.7 * len(text) for row, text in zip(ids, texts, strict=True))
    assert {ZH, FO} <= set(family.sources) & set(family.targets)
    assert sorted(growth.account.added_languages) == ["fo", "zh"]
    assert growth.account.missing_characters["ð"] == 50


def test_tags_are_named_like_the_others_and_stay_out_of_text(checkpoint, grown):
    *_, folder = grown
    family, tokenizer = load_family(folder), AutoTokenizer.from_pretrained(folder)
    tags = {"nllb": "fao_Latn", "m2m100": "__fo__", "mbart50": "fo_XX", "marian": ">>fao<<", "madlad": "<2fo>"}
    assert family.tag(FO) == (
        tokenizer.convert_tokens_to_ids(tags[checkpoint.name]) if checkpoint.name in tags else None
    )
    labels = family.encode_targets(FAROESE, Direction(DE, FO)) + family.encode_targets(["un"], Direction(DE, FR))
    assert tokenizer.batch_decode(labels, skip_special_tokens=True) == [*FAROESE, "un"]
    if checkpoint.name == "m2m100":
        assert tokenizer.get_lang_id("fr") == load_family(checkpoint).tag(FR)


def test_new_rows_are_distinct_and_never_win(grown):
    _, model, growth, _ = grown
    hidden = torch.randn(500, 32, generator=torch.Generator().manual_seed(0))
    winners = torch.nn.functional.linear(hidden, model.head_weight, model.head_bias).argmax(-1)
    assert set(winners.tolist()).isdisjoint(growth.rows)
    characters = [model.family.ids[character] for character in growth.account.missing_characters]
    assert all(torch.pdist(table[characters]).min() > 0.1 for table in model.embeddings())


def test_the_grown_model_is_stock_for_transformers_and_for_the_converter(grown, tmp_path):
    _, model, _, folder = grown
    family, direction = model.family, Direction(FO, ZH)
    stock, account = AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(account.values())
    assert (stock.generation_config.pad_token_id, stock.generation_config.decoder_start_token_id) == (
        family.pad,
        family.start,
    )
    assert stock.generation_config.bad_words_ids in (None, [[family.pad]])
    sources, labels = family.encode_sources(FAROESE[:1], direction), family.encode_targets(CHINESE[:1], direction)
    logits = stock(input_ids=torch.tensor(sources), labels=torch.tensor(labels)).logits[0].detach()
    logits[:, family.frozen_rows] = -torch.inf
    ctranslate2.converters.TransformersConverter(str(folder)).convert(str(tmp_path / "converted"))
    translator = ctranslate2.Translator(str(tmp_path / "converted"))
    [result] = translator.score_batch(spelt(sources, family), spelt([labels[0][:-1]], family))
    expected = logits.log_softmax(-1)[range(len(labels[0])), labels[0]]
    torch.testing.assert_close(torch.tensor(result.log_probs), expected, atol=1e-3, rtol=0)


def test_a_grown_model_grows_again(grown):
    _, first, _, folder = grown
    model = load(folder)
    extend(model, {ES: ["¿Mañana?"], DE: SENTENCES["de"]}, [ES])
    labels = model.family.encode_targets(["¿Mañana?"], Direction(ZH, ES))
    assert model.family.decode(labels) == ["¿Mañana?"]
    assert model.family.encode_targets(CHINESE, Direction(FO, ZH)) == first.family.encode_targets(
        CHINESE, Direction(FO, ZH)
    )


def test_a_few_missing_characters_are_all_that_is_added(model):
    texts = ["Ein {Mann} fährt <durch> die \\Stadt"] * 100
    growth = extend(model, {DE: texts}, [])
    assert sorted(model.family.tokens[index] for index in growth.rows) == sorted("{}<>\\")
    assert model.family.decode(model.family.encode_targets(texts[:1], Direction(FR, DE))) == texts[:1]


def test_nothing_missing_changes_nothing(checkpoints):
    model = load(checkpoints["nllb"])
    family = model.family
    assert extend(model, OLD, [DE]).rows == []
    assert model.family is family


@pytest.mark.parametrize(("written", "tag"), [("es-ES", "spa_Latn"), ("fr-CA", "fra_Latn_CA")])
def test_a_region_is_tagged_only_beside_its_language(checkpoints, written, tag):
    model, language = load(checkpoints["nllb"]), Language.parse(written)
    growth = extend(model, {language: SENTENCES["fr"]}, [language])
    assert growth.rows == [model.family.tag(language)] == [model.family.ids[tag]]
    assert model.family.tag(FR) == model.family.ids["fra_Latn"]


def test_a_new_language_needs_text(checkpoints):
    with pytest.raises(InputError, match="no text to learn Spanish"):
        extend(load(checkpoints["t5"]), OLD, [ES])


def test_a_bilingual_marian_keeps_its_target_untagged(bilingual_marian):
    model = load(bilingual_marian)
    before = model.family.encode_sources(["Mann"], Direction(DE, FR))
    extend(model, {FO: FAROESE}, [FO])
    assert model.family.encode_sources(["Mann"], Direction(DE, FR)) == before
    assert model.family.encode_sources(["Mann"], Direction(DE, FO)) == [[model.family.ids[">>fao<<"], *before[0]]]


@pytest.mark.parametrize("make", [decoder_of, eager_decoder])
def test_an_added_language_is_never_written_with_unk(checkpoints, make):
    model = load(checkpoints["mbart50"])
    extend(model, {FO: FAROESE}, [FO])
    model.head_bias[model.family.unk] = 100
    old, new = (make(model).translate(["Wo?"], Direction(DE, target), retry=False)[0] for target in (FR, FO))
    assert "<unk>" in old
    assert "<unk>" not in new


@given(
    st.dictionaries(st.text("abc", min_size=1, max_size=6), st.integers(1, 60)), st.lists(st.text("abc", max_size=3))
)
def test_learnt_merges_build_on_each_other_and_avoid_old_words(new, old):
    captures = merges.joinable(map(tuple, old))
    learnt = merges.learn(Counter({tuple(word): n for word, n in new.items()}), lambda piece: piece not in captures)
    known = set("abc")
    for left, right in learnt:
        assert {left, right} <= known
        assert not any(left + right in word for word in old)
        assert sum(word.count(left + right) * count for word, count in new.items()) >= merges.LEAST_COUNT / 2
        known.add(left + right)


def test_the_commonest_pair_is_merged_first():
    words = Counter({("▁l", "o", "w"): 30, ("▁n", "o", "w"): 25, ("▁n", "o", "."): 19})
    assert merges.learn(words, lambda _: 1) == [("o", "w"), ("▁l", "ow"), ("▁n", "ow")]


@pytest.mark.parametrize("name", ["m2m100", "marian"])
def test_published_tokenizers_grow(shared, tmp_path, name):
    config = AutoConfig.from_pretrained(shared / "tokenizers" / name)
    config.update(BART_SHAPE)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(tmp_path / "base")
    for file in (shared / "tokenizers" / name).iterdir():
        if not (tmp_path / "base" / file.name).exists():
            shutil.copyfile(file, tmp_path / "base" / file.name)
    model, cherokee, texts = load(tmp_path / "base"), Language.parse("chr"), ["ᎣᏏᏲ ᏣᎳᎩ", "ᏣᎳᎩ, hello"]
    before = model.family.encode_sources(SENTENCES["en"], Direction.parse("en-pt"))
    extend(model, {cherokee: texts[:1] * 30}, [cherokee])
    model.save(tmp_path / "grown")
    family = load_family(tmp_path / "grown")
    ids = stock_ids(family.tokenizer, texts)
    assert ids == family.encode_text(texts, "target")
    assert family.tokenizer.batch_decode(ids) == texts
    assert family.encode_sources(SENTENCES["en"], Direction.parse("en-pt")) == before


def test_spanish_starts_from_the_tag_of_french(shared):
    model = load(shared / "models/captions-nllb-tiny")
    spanish = (shared / "data/wmt-news/train.es").read_text(encoding="utf-8").splitlines()
    assert rows.tag_origin(model, ES, spanish).relatives == ["fra_Latn"]
