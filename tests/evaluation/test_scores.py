import sys

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.core.languages import ENGLISH, Direction, Language, directions
from polygraft.data.bitext import Bitext
from polygraft.evaluation import bleu, check_scorable, compare, group_of, score
from polygraft.evaluation.comparing import RESAMPLES, SEED

DE_FR = Direction.parse("de-fr")
SENTENCE = st.lists(st.sampled_from(["a", "b", "c", "d."]), max_size=8).map(" ".join)


@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=6))
def test_bleu_is_sacrebleus(pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    assert bleu(hypotheses, references, ENGLISH) == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [references]).score)


@pytest.mark.parametrize(
    ("language", "text", "tokenizer", "module"),
    [
        ("fr", "Le chien court dans le parc.", "13a", "sacrebleu"),
        ("zho_Hant", "小狗在公園裡跑。", "zh", "sacrebleu"),
        ("th", "สุนัขวิ่งในสวน", "char", "sacrebleu"),
        ("ja", "犬が公園を走っています。", "ja-mecab", "ipadic"),
        ("kor_Hang", "개가 공원에서 달립니다.", "ko-mecab", "mecab_ko"),
    ],
)
def test_each_language_gets_its_tokenizer(language, text, tokenizer, module):
    pytest.importorskip(module)
    result = score([text], Bitext.of(Direction(ENGLISH, Language.parse(language)), ["The dog runs."], [text]))
    assert (result.bleu, result.chrf) == pytest.approx((100, 100))
    assert f"tok:{tokenizer}" in result.bleu_signature
    assert "nw:2" in result.chrf_signature


def test_a_missing_tokenizer_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "MeCab", None)
    with pytest.raises(InputError, match="Scoring Japanese needs the 'cjk' extra"):
        check_scorable(Language.parse("ja-JP"))


def test_unequal_counts_are_refused():
    with pytest.raises(InputError, match="1 translations for 2 references"):
        bleu(["a"], ["a", "b"], ENGLISH)


def test_faults_are_counted_and_unknown_tokens_are_not_words():
    references = ["Votre commande {code} est arrivée ce matin.", "Le magasin est fermé depuis 1987."]
    bitext = Bitext.of(DE_FR, ["Ihre Bestellung {code} kam heute an.", "Der Laden ist seit 1987 zu."], references)
    written = ["Votre commande <unk>code<unk> est arrivée ce matin.", "The shop has been closed since 1987."]
    result = score(written, bitext)
    assert (result.off_target, result.unknown_tokens, result.placeholders, result.broken_placeholders) == (0.5, 2, 2, 1)
    assert result.bleu == bleu([text.replace("<unk>", "") for text in written], references, DE_FR.target)


@pytest.mark.parametrize(
    ("source", "hypothesis", "accuracy"),
    [
        ("Der Gutschein gilt", "Les BONS valent", 1),
        ("Der Gutschein gilt", "Le coupon vaut", 1),
        ("Der Gutschein gilt", "Le jambon vaut", 0),
        ("Rote Karte, Karte", "carton rouge, ticket", 0.5),
        ("Die Landkarte", "Le plan", None),
    ],
)
def test_term_accuracy(source, hypothesis, accuracy):
    terms = ["Gutschein", "Gutschein", "Karte", "rote Karte"], ["bon", "coupon", "billet", "carton rouge"]
    glossary, bitext = Bitext.of(DE_FR, *terms), Bitext.of(DE_FR, [source], ["x"])
    assert score([hypothesis], bitext, glossary).term_accuracy == accuracy
    assert score([hypothesis], bitext, glossary.reversed()).term_accuracy == accuracy
    assert score([hypothesis], bitext, Bitext.of(Direction.parse("de-es"), *terms)).term_accuracy is None


def compared(references, before, after):
    bitext = Bitext.of(DE_FR, references, references)
    return compare(bitext, before, after, group="kept", evidence="human", text="test")


def test_the_interval_is_that_of_a_plain_bootstrap():
    references = ["a b c d e", "f g h i j k", "l m n o p"]
    before, after = ["a b c d x", "f g x i j k", "l m n o p"], ["a b c d e", "f g h i j x", "l m x o p"]
    draws = [tuple(sorted(rows)) for rows in np.random.default_rng(SEED).integers(3, size=(RESAMPLES, 3))]

    def resampled(side, rows):
        return sacrebleu.corpus_bleu([side[row] for row in rows], [[references[row] for row in rows]]).score

    gains = {rows: resampled(after, rows) - resampled(before, rows) for rows in set(draws)}
    outcome = compared(references, before, after)
    assert outcome.interval == pytest.approx(np.percentile([gains[rows] for rows in draws], [2.5, 97.5]))
    assert outcome.change == pytest.approx(resampled(after, range(3)) - resampled(before, range(3)))
    assert outcome.samples[-1].after == "l m x o p"


def test_no_change_has_no_interval_to_speak_of_and_no_samples():
    outcome = compared(["a b c d e", "f g h i"], *[["a b c d x", "f g h i"]] * 2)
    assert (outcome.change, outcome.interval, outcome.samples) == (0, (0, 0), [])


@pytest.mark.parametrize(
    ("direction", "zero_shot", "group"),
    [
        ("deu_Latn:fr-FR", "", "supervised"),
        ("cs-fr", "", "zero-shot"),
        ("fr-de", "", "kept"),
        ("es-fr", "cs-fr", "kept"),
        ("cs-de", "cs-de", "zero-shot"),
    ],
)
def test_group_of(direction, zero_shot, group):
    assert group_of(Direction.parse(direction), [DE_FR], directions(zero_shot)) == group
