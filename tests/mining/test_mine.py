import json
import sys

import pytest

from polygraft import InputError, corpus, mine
from polygraft.cli.main import main

pytest.importorskip("faiss")


@pytest.fixture
def numbers(encoder, monkeypatch):
    monkeypatch.setattr("polygraft.mining.encoders.load_encoder", lambda name: encoder)
    return encoder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "pairs.jsonl"


@pytest.fixture
def texts(tmp_path):
    def write(**numbers):
        for label, each in numbers.items():
            (tmp_path / f"news.{label}").write_text("".join(f"{label} {number:04}\n" for number in each))
        return [str(tmp_path / f"news.{label}") for label in numbers]

    return write


def mined(out):
    return [json.loads(line)["translation"] for line in out.read_text().splitlines()]


@pytest.mark.parametrize("matched", [0, 30, 150, 300])
def test_it_finds_the_matches_whatever_their_share(numbers, texts, out, matched):
    account = mine(texts(de=range(300), fr=range(599 - matched, 299 - matched, -1)), out=out)
    found = {(pair["de"], pair["fr"]) for pair in mined(out)}
    true = {(f"de {number:04}", f"fr {number:04}") for number in range(300 - matched, 300)}
    assert len(found ^ true) <= 0.04 * matched
    assert account.directions[0].pairs == len(found)


def test_a_repeated_sentence_is_embedded_and_matched_once(numbers, texts, out):
    mine(texts(de=[7] * 9 + list(range(20)), fr=[7] * 9 + list(range(20))), out=out)
    assert mined(out).count({"de": "de 0007", "fr": "fr 0007"}) == 1
    assert numbers.seen.count("de 0019") == 1


def test_a_given_threshold_is_obeyed(numbers, texts, tmp_path):
    files = texts(de=range(100), fr=range(50, 150))
    counts = [mine(files, out=tmp_path / f"{at}.jsonl", threshold=at).directions[0].pairs for at in (0, 0.25, 0.9)]
    assert counts[0] > counts[1] == 50 > counts[2] == 0


def test_corpus_reads_each_direction_of_many_languages(numbers, texts, out):
    account = mine(texts(de=range(41), nl=range(40), fr=range(41), es=range(40)), out=out)
    assert [each.direction for each in account.directions] == ["de-nl", "de-fr", "fr-es"]
    assert [corpus(out, pair=pair, clean=False).kept for pair in ("nl-de", "de-fr", "es-fr")] == [40, 41, 40]


@pytest.mark.parametrize(("pair", "keys"), [(None, ["deu_Latn", "fr"]), ("French-de", ["French", "de"])])
def test_pairs_are_keyed_as_typed_or_else_as_the_files_are_named(numbers, texts, out, pair, keys):
    mine(texts(deu_Latn=range(20), fr=range(20)), out=out, pair=pair)
    assert list(mined(out)[0]) == keys


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ({"de": 9}, {}, "only German"),
        ({"de": 9, "fr": 4}, {}, "French text has too few distinct lines to compare: 4"),
        ({"de": 9, "fr": 9}, {"threshold": 1.04}, "not a ratio"),
        ({"de": 9, "fr": 9}, {"threshold": float("nan")}, "threshold is nan"),
        ({"de": 9, "fr": 9}, {"pair": "de-cs"}, "No file is in 'cs'. The files are in de, fr"),
    ],
)
def test_bad_input_is_refused_before_any_embedding(numbers, texts, out, sizes, options, message):
    with pytest.raises(InputError, match=message):
        mine(texts(**{label: range(size) for label, size in sizes.items()}), out=out, **options)
    assert not numbers.seen
    assert not out.exists()


def test_an_existing_file_is_kept(numbers, texts, out):
    out.write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        mine(texts(de=range(9), fr=range(9)), out=out)
    assert (out.read_text(), numbers.seen) == ("mine", [])


def test_a_file_that_appears_during_the_work_is_kept(numbers, texts, out):
    numbers.check = lambda language: out.write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        mine(texts(de=range(9), fr=range(9)), out=out)
    assert out.read_text() == "mine"


def test_the_missing_extra_is_named(texts, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(InputError, match=r"\[mine\]"):
        mine(texts(de=range(9), fr=range(9)), out=out)


def test_a_language_that_the_translation_model_lacks_is_refused(checkpoints, texts, out):
    with pytest.raises(InputError, match="no source language 'ja'"):
        mine(texts(de=range(9), ja=range(9)), out=out, encoder=checkpoints["nllb"])


@pytest.mark.parametrize(
    ("first", "said"), [(0, "de-fr: 99 pairs from 99 and 99 sentences, at a margin"), (99, "None stands out")]
)
def test_the_command_says_what_it_found(numbers, texts, out, capsys, first, said):
    assert main(["mine", *texts(de=range(99), fr=range(first, first + 99)), "--out", str(out)]) == 0
    assert said in capsys.readouterr().out


def test_the_command_with_a_translation_model(checkpoints, texts, out, capsys):
    options = ["--out", str(out), "--encoder", str(checkpoints["nllb"]), "--threshold", "-0.9", "--json"]
    assert main(["mine", *texts(de=range(30), fr=range(30)), *options]) == 0
    assert json.loads(capsys.readouterr().out)["directions"][0]["pairs"] == len(mined(out)) > 0


def test_repeating_a_finished_command_gives_its_account_and_changes_nothing(numbers, texts, out):
    files = texts(de=range(99), fr=range(99))
    account, written = mine(files, out=out), out.stat().st_mtime_ns
    numbers.seen.clear()
    assert (mine(files, out=out), out.stat().st_mtime_ns, numbers.seen) == (account, written, [])
    with pytest.raises(InputError, match="exists already"):
        mine(files, out=out, threshold=0.5)


def test_a_finished_search_is_not_made_again(numbers, texts, out, monkeypatch):
    files = texts(de=range(99), fr=range(99))
    mine(files, out=out)
    monkeypatch.delattr("polygraft.mining.search._search")
    mine(files, out=out.with_name("again.jsonl"))
    assert out.with_name("again.jsonl").read_text() == out.read_text()
