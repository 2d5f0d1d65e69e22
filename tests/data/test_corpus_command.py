import json

import pytest
from data.sample import FRENCH, GERMAN, PAIRS, pairs_in, write

import polygraft
from polygraft.cli.main import main


@pytest.fixture
def files(tmp_path):
    return [str(write(tmp_path / name, [*lines, lines[0]])) for name, lines in {"a.de": GERMAN, "a.fr": FRENCH}.items()]


def test_the_command_prints_the_account_and_writes_both_files(files, tmp_path, capsys):
    out = tmp_path / "new" / "pairs.jsonl"
    assert main(["corpus", *files, "--pair", "German-fra_Latn", "--out", str(out)]) == 0
    printed = capsys.readouterr().out
    assert "de-fr: 7 read, 6 kept" in printed
    assert "duplicate: 1" in printed
    assert json.loads(out.read_bytes().splitlines()[0]) == {"translation": {"German": GERMAN[0], "fra_Latn": FRENCH[0]}}
    assert pairs_in(out.parent) == PAIRS
    assert json.loads((out.parent / "pairs.dropped.jsonl").read_bytes())["place"].endswith("line 7")


def test_no_clean_and_test_sets(files, tmp_path, capsys):
    assert polygraft.corpus(files, pair="de-fr", clean=False).kept == 7
    test = write(tmp_path / "test.tsv", ["en\tfr", f"anything\t{FRENCH[1]}"])
    assert main(["corpus", *files, "--pair", "de-fr", "--test", str(test), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["kept"] == 5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.de", "exists"),
        ("old.jsonl", "exists"),
        ("pairs.tsv", "End --out in .jsonl"),
        ("a.de/x.jsonl", "not a folder"),
    ],
)
def test_nothing_is_overwritten(files, tmp_path, capsys, name, message):
    write(tmp_path / "old.dropped.jsonl", "mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["corpus", *files, "--pair", "de-fr", "--out", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
