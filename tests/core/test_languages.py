"""Languages as people write them, and their way to each family's published tags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language, directions


def offered(labels: str) -> dict[str, Language]:
    return {label: Language.parse(label) for label in labels.split()}


@pytest.mark.parametrize("written", ["de", "DE", "deu", "ger", "deu_Latn", "German", "german", "Deutsch", " de "])
def test_names_for_german(written):
    assert Language.parse(written) == Language("de", "Latn")


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("de_DE", "de-DE"),
        ("fr_XX", "fr"),
        ("zho_Hant", "zh-Hant"),
        ("zh-TW", "zh-TW"),
        ("cmn_Hans", "zh"),
        ("kor_Hang", "ko"),
        ("Portuguese (Brazil)", "pt-BR"),
        ("Brazilian Portuguese", "pt-BR"),
        ("pob", "pt-BR"),
        ("ns", "nso"),
        ("iw", "he"),
        ("Filipino", "tl"),
        ("srp_Latn", "sr-Latn"),
    ],
)
def test_canonical_form(written, canonical):
    assert str(Language.parse(written)) == canonical


@pytest.mark.parametrize(
    ("written", "labels", "label"),
    [
        ("pt-BR", "por pob", "pob"),
        ("pt-PT", "por pob", "por"),
        ("Portuguese", "por pob", "por"),
        ("pt-BR", "pt pt_br pt_BR", "pt_BR"),
        ("pt-BR", "por_Latn", "por_Latn"),
        ("pt-BR", "pt_PT", None),
        ("Chinese", "zho_Hans zho_Hant yue_Hant", "zho_Hans"),
        ("zh-TW", "zho_Hans zho_Hant yue_Hant", "zho_Hant"),
        ("Arabic", "arb_Arab arz_Arab ary_Arab", "arb_Arab"),
        ("Norwegian", "nob_Latn nno_Latn", "nob_Latn"),
        ("Farsi", "pes_Arab prs_Arab", "pes_Arab"),
        ("Dari", "pes_Arab prs_Arab", "prs_Arab"),
        ("Twi", "aka_Latn twi_Latn", "twi_Latn"),
        ("ff", "fuv_Latn", "fuv_Latn"),
        ("sr-Latn", "srp_Cyrl", None),
    ],
)
def test_choosing_a_label(written, labels, label):
    assert Language.parse(written).choose(offered(labels), "the model") == label


def test_an_ambiguous_name_lists_the_candidates():
    with pytest.raises(InputError, match=r"'French' is ambiguous in the model. Name one of: fr_BE, fr_CA"):
        Language.parse("French").choose(offered("fr_BE fr_CA es"), "the model")


@pytest.mark.parametrize("written", ["", "xx", "und", "mul", "German notes", "train"])
def test_what_is_no_language(written):
    assert Language.find(written) is None


def test_a_typo_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean German"):
        Language.parse("Germna")


@pytest.mark.parametrize("written", ["de-fr", "German-French", "deu_Latn-fra_Latn", "de:fr"])
def test_ways_to_write_a_direction(written):
    assert str(Direction.parse(written)) == "de-fr"


@pytest.mark.parametrize(
    ("written", "remedy"), [("de", "de-fr"), ("en-US-fr", "en-US:pt-BR"), ("de-", "de-fr"), ("de-German", "twice")]
)
def test_what_is_no_direction(written, remedy):
    with pytest.raises(InputError, match=remedy):
        Direction.parse(written)


def test_lists_of_directions_keep_their_order_without_repeats():
    assert list(map(str, directions(["fr-de, de-fr", "French-German,"]))) == ["fr-de", "de-fr"]


@given(st.permutations(["de", "en-US", "pt-BR", "zh-Hant", "zh-TW", "srp_Latn", "kor_Hang", "es-419", "ace_Arab"]))
def test_a_printed_direction_reads_back(names):
    direction = Direction(Language.parse(names[0]), Language.parse(names[1]))
    assert Direction.parse(str(direction)) == direction == direction.reversed().reversed()


@given(st.text(max_size=12))
def test_any_text_is_a_language_or_a_clear_error(written):
    if language := Language.find(written):
        assert language.name
    else:
        with pytest.raises(InputError, match="is not a language"):
            Language.parse(written)
