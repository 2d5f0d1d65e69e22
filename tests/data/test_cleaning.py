import json
import random

import numpy as np
import pytest
from data.sample import DE_FR, ENGLISH, FRENCH, GERMAN, PAIRS, bitext_of, pairs_of, write
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction, Language
from polygraft.data import identify, rules
from polygraft.data.alignment import slips
from polygraft.data.cleaning import prepare

CHINESE = ["开往汉堡的火车今天晚点出发。", "孩子们在房子后面的花园里玩。", "請把窗戶關上，外面在下雨。"]


def records(pairs, pair="de-fr"):
    return [dict(zip(pair.split("-"), each, strict=True)) for each in pairs]


def paragraphs(count: int) -> list[tuple[str, str]]:
    """Distinct pairs of varied length, each made of some of the sample sentences."""
    rng = random.Random(0)
    sides = (zip(*rng.choices(PAIRS, k=rng.randint(1, 5)), strict=True) for _ in range(count))
    return [tuple(f"{' '.join(side)} {number}" for side in pair) for number, pair in enumerate(sides)]


@pytest.mark.parametrize(
    ("noise", "rule"),
    [
        ((GERMAN[0], " "), "empty side"),
        (PAIRS[0], "duplicate"),
        ((GERMAN[1], GERMAN[1].lower()), "untranslated copy"),
        (("Ich bin müde.", "Ich bin müde."), "untranslated copy"),
        ((CHINESE[0], CHINESE[0]), "untranslated copy"),
        (PAIRS[1][::-1], "swapped columns"),
        (("Je suis fatigué.", "Ich bin müde."), "swapped columns"),
        ((GERMAN[0] * 100, FRENCH[0] * 100), "too long"),
        ((" ".join(GERMAN), FRENCH[0]), "length ratio"),
        ((GERMAN[0], ENGLISH[0]), "wrong language"),
    ],
)
@pytest.mark.parametrize("size", [0, 100], ids=["few", "many"])
def test_each_rule_takes_its_noise_and_says_where(tmp_path, noise, rule, size):
    clean = PAIRS + paragraphs(size)
    bitext, account = prepare(records([*clean, noise]), DE_FR, dropped_to=tmp_path / "dropped.jsonl")
    assert (pairs_of(bitext), account.read, account.kept) == (clean, len(clean) + 1, len(clean))
    assert [(each.rule, each.count) for each in account.dropped] == [(rule, 1)]
    place, pair = f"dataset 1, record {len(clean) + 1}", [text.strip() for text in noise]
    assert json.loads((tmp_path / "dropped.jsonl").read_bytes()) == {"place": place, "reason": rule, "pair": pair}


def test_names_terms_and_placeholders_stay():
    copies = ["OK", "Angela Merkel", "Bank of New York Mellon", "https://example.org/a/b", "1.", "%b %-d %Y, %H:%M"]
    pairs = paragraphs(100) + [(text, text) for text in copies] + [("Los", "Continuer"), ("<b>{name}</b>", "{name}")]
    assert prepare(records(pairs), DE_FR)[1].dropped == []


def test_the_usual_ratio_comes_from_the_data():
    pairs = [(f"{GERMAN[0]} {number}", f"{CHINESE[number % 3]}{number}") for number in range(60)]
    assert prepare(records(pairs, "de-zh"), Direction.parse("de-zh"))[1].dropped == []


@pytest.mark.parametrize("language", ["bzd", "hi-Latn"])
def test_an_unknown_language_is_never_wrong(language):
    assert identify.is_other_language(FRENCH, Language.parse(language)) == [False] * 6
    bitext, account = prepare([{"de": de, language: fr} for de, fr in PAIRS], Direction.parse(f"de:{language}"))
    assert pairs_of(bitext) == PAIRS
    assert f"does not know {language}" in account.warnings[0]


def test_the_identifier_flags_only_what_is_clear():
    texts = [*GERMAN, GERMAN[0].upper(), "", "OK", "12:30", "\x01", *FRENCH, *CHINESE]
    assert identify.is_other_language(texts, DE_FR.source) == [False] * 11 + [True] * 9
    assert identify.is_other_language(CHINESE, Language.parse("zho_Hant")) == [False] * 3
    assert identify.is_other_language([], DE_FR.source) == []


def test_overlap_with_held_out_sets_goes_unless_cleaning_is_off():
    held_out = [bitext_of([(ENGLISH[0], FRENCH[0].upper())], "en-fr")]
    bitext, account = prepare(records(PAIRS), DE_FR, held_out=held_out)
    assert (pairs_of(bitext), account.dropped[0].rule) == (PAIRS[1:], "held-out overlap")
    assert pairs_of(prepare(records(PAIRS * 2), DE_FR, clean=False, held_out=held_out)[0]) == PAIRS * 2


def test_verdicts_are_reused(monkeypatch):
    first = prepare(records(PAIRS * 3), DE_FR)[1]
    monkeypatch.setattr(rules, "judge", None)
    assert prepare(records(PAIRS * 3), DE_FR)[1] == first


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([pair[::-1] for pair in paragraphs(20)], "named the wrong way round"),
        ([(f"{GERMAN[0]} {number}", ENGLISH[0]) for number in range(20)], "Check that the text is German and French"),
        ([(GERMAN[0], GERMAN[0])], r"Cleaning left no de-fr pair \(untranslated copy: 1\)"),
    ],
)
def test_a_fault_of_the_whole_input_stops_the_work(pairs, message):
    with pytest.raises(InputError, match=message):
        prepare(records(pairs), DE_FR)


@given(seed=st.integers(0, 999), onset=st.integers(0, 800), shift=st.integers(-20, 20))
def test_a_slip_is_found_near_its_row_and_nothing_else_is(seed, onset, shift):
    rng = np.random.default_rng(seed)
    sources = rng.lognormal(4.3, 0.5, 1000)
    targets = sources * rng.lognormal(0.2, 0.15, 1000)
    targets[onset:] = np.roll(targets, shift)[onset:]
    found = list(slips(sources.astype(int), targets.astype(int)))
    assert [offset for _, offset in found] == ([shift] if shift else [])
    assert all(abs(row - onset) < 25 for row, _ in found)


def test_slipped_files_are_reported_by_line(tmp_path):
    german, french = map(list, zip(*paragraphs(400), strict=True))
    del french[204]
    files = [write(tmp_path / "a.de", german), write(tmp_path / "a.fr", french)]
    with pytest.raises(InputError, match=r"has 399 lines.* They slip near line 20\d"):
        prepare(files, DE_FR)
    write(files[1], [*french, "Fin."])
    warning = prepare(files, DE_FR)[1].warnings[0]
    assert "a.fr, line 20" in warning
    assert "German text comes 1 line late" in warning
