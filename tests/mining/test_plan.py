import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.kinship import branch_of, neighbours
from polygraft.core.languages import ENGLISH, Language
from polygraft.mining.plan import plan

CODES = "de nl sv fr es pt it ro ca gl cs pl ru fi hu ja sw zu tlh"


def languages(codes):
    return [Language.parse(code) for code in codes.split()]


@pytest.mark.parametrize(
    ("largest_first", "expected"),
    [
        ("de nl fr", "de-nl de-fr nl-fr"),
        ("de nl fr es", "de-nl de-fr fr-es"),
        ("nl de es fr", "nl-de nl-es es-fr"),
        ("en de nl fr es", "en-de en-nl en-fr en-es de-nl de-fr fr-es"),
        ("de nl tlh ja", "de-nl de-tlh de-ja tlh-ja"),
    ],
)
def test_plans(largest_first, expected):
    sizes = {language: 100 - rank for rank, language in enumerate(languages(largest_first))}
    assert " ".join(map(str, plan(sizes))) == expected


def test_a_large_group_has_more_bridges():
    pairs = plan(dict.fromkeys(languages("ja fr es pt it ro ca"), 10))
    assert [str(pair) for pair in pairs if pair.source.code == "ja"] == ["ja-fr", "ja-es"]


@given(st.dictionaries(st.sampled_from([ENGLISH, *languages(CODES)]), st.integers(5, 99), min_size=2))
def test_any_two_languages_are_at_most_three_mined_pairs_apart(sizes):
    pairs = list(map(set, plan(sizes)))
    for language in sizes:
        reached = {language}
        for _ in range(3):
            reached = reached.union(*(pair for pair in pairs if pair & reached))
        assert reached == set(sizes)


@pytest.mark.parametrize(
    ("language", "candidates", "expected"),
    [
        ("gl", "en fr es pt ru ja gl", "pt es fr en"),
        ("hsb", "ru pl cs", "cs ru pl"),
        ("zh-Hant", "yue ja zh", "zh yue"),
        ("eu", "es fr", ""),
        ("tlh", "en tlh", ""),
    ],
)
def test_neighbours(language, candidates, expected):
    assert neighbours(Language.parse(language), languages(candidates)) == languages(expected)


def test_every_language_of_nllb_and_m2m100_has_a_branch():
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB

    assert [code for code in [*NLLB, *M2M100["m2m100"]] if branch_of(Language.parse(code)) is None] == []
