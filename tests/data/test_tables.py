"""CSV, TSV, Excel, JSON and Parquet."""

import csv
import io
import json
import os
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.sample import DE_FR, ENGLISH, FRENCH, GERMAN, PAIRS, pairs_in, write
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.core.languages import directions
from polygraft.data.cleaning import prepare
from polygraft.data.reading import languages_in, read_all

HEADERS = ["de|fr", "DE|FR", "German|French", "Deutsch|Français", "de-DE|fr_FR", "text_de|text_fr", "source|target"]
HEADERS += ["German (de)|French (fr)", "Source (de-DE)|Target (fr-FR)", " deu_Latn | fra_Latn "]


def saved(rows, **dialect) -> str:
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@given(
    header=st.sampled_from(HEADERS),
    title=st.sampled_from([[], [["Export, March"], []], [["Project", "Manual"]]]),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
    order=st.permutations(range(4)),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, header, title, delimiter, quoting, end, mark, order
):
    rows = [[*header.split("|"), "id", "Notes"], *([*pair, at, "ok"] for at, pair in enumerate(PAIRS))]
    rows[2][0], rows[3][1] = rows[2][0].replace(" ", "\n", 1), rows[3][1].replace(" ", "\t", 1)
    rows[1][0] = unicodedata.normalize("NFD", rows[1][0])
    rows = [*title, *([row[at] for at in order] for row in rows), [], [""] * 4]
    text = mark + saved(rows, delimiter=delimiter, quoting=quoting, lineterminator=end)
    assert pairs_in(write(tmp_path_factory.mktemp("table") / "t.csv", text)) == PAIRS


@pytest.mark.parametrize("first", [('"Halt!"', '"Stop !"'), ('"Komm her', '"Viens ici'), ('"Ja", rief er', '"Oui"')])
def test_quotation_marks_in_plain_tsv_are_text(tmp_path, first):
    pairs = [first, PAIRS[0], PAIRS[1]]
    assert pairs_in(write(tmp_path / "t.tsv", list(map("\t".join, pairs)))) == pairs


def test_unnamed_columns_are_told_by_their_text(tmp_path):
    rows = enumerate(zip(FRENCH, ENGLISH, GERMAN, strict=True))
    assert pairs_in(write(tmp_path / "t.txt", ["\t".join([str(at), *row]) for at, row in rows])) == PAIRS
    path = write(tmp_path / "t.csv", saved(pair[::-1] for pair in PAIRS))
    assert (pairs_in(path), list(map(str, languages_in(path)))) == (PAIRS, ["fr", "de"])
    assert list(map(str, read_all(path, directions("de-en,de-fr,fr-de")))) == ["de-fr", "fr-de"]
    with pytest.raises(InputError, match="Its languages are fr, de"):
        pairs_in(path, "de-en")


def test_text_that_tells_nothing_follows_the_name_and_then_the_pair(tmp_path):
    assert pairs_in(write(tmp_path / "t.fr-de.tsv", ["chat\tKatze"])) == [("Katze", "chat")]
    words = [("Katze", "chat"), ("es", "it")]
    assert pairs_in(write(tmp_path / "t.tsv", list(map("\t".join, words)))) == words


def test_id_is_indonesian_only_above_text(tmp_path):
    path = write(tmp_path / "t.csv", ["id,en,id", "1,Good morning,Selamat pagi"])
    assert pairs_in(path, "en-id") == [("Good morning", "Selamat pagi")]


@pytest.mark.parametrize(
    ("lines", "pair", "message"),
    [
        (["en,pt-BR,pt-PT", "bus,ônibus,autocarro"], "en-pt", "'pt' is ambiguous .* pt-BR, pt-PT"),
        (["de,fr,fr", "Hund,chien,toutou"], "de-fr", "has 'fr' twice"),
        (["de,fr", '"Hund,chien', "Katze,chat"], "de-fr", "line 2 is not valid CSV"),
        (["a,b;c", "d,e;f"], "de-fr", "may be divided by ',' or ';'"),
        (["Hund,chien,dog"], "de-fr", "does not name its languages"),
        (["Hund", "Katze"], "de-fr", "line 1 has no second column"),
        ([], "de-fr", "empty"),
        (["de,fr"], "de-fr", "no de-fr pairs"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, lines, pair, message):
    with pytest.raises(InputError, match=message):
        pairs_in(write(tmp_path / "t.csv", lines), pair)


def test_a_row_with_an_unquoted_comma_is_accounted_for(tmp_path, caplog):
    path = write(tmp_path / "t.csv", ["de,fr", "Ja, bitte,Oui", "Hund,chien", "de,fr", "Katze"])
    assert pairs_in(path) == [("Hund", "chien")]
    assert "(extra cells): 1" in caplog.text
    account = prepare(path, DE_FR, clean=False)[1]
    assert [(each.rule, each.examples[0][0][-6:]) for each in account.dropped] == [
        ("extra cells", "line 2"),
        ("empty side", "line 5"),
    ]


def test_a_workbook_gives_every_sheet_that_has_a_header(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        notes=[["Author", "Kim"]],
        first=[["Title"], [], [None, "French", "German"], *([None, *pair[::-1]] for pair in PAIRS)],
        second=[["de", "fr"], [1984, 1984]],
    )
    bitext, account = prepare(path, DE_FR, clean=False)
    assert bitext.sources == [*GERMAN, "1984"]
    assert (account.dropped[0].rule, account.dropped[0].examples[0][0]) == (
        "no header",
        f"{path}, sheet 'notes', row 1",
    )
    assert pairs_in(workbook(tmp_path / "bare.xlsx", only=PAIRS)) == PAIRS


@pytest.mark.parametrize(
    "record",
    [
        lambda de, fr: {"translation": {"de": de, "fr": fr}, "score": 0.5},
        lambda de, fr: {"id": 3, "French": fr, "German": de},
        lambda de, fr: {"target": fr, "source": de},
        lambda de, fr: {"src": fr, "tgt": de, "src_lang": "fra_Latn", "tgt_lang": "deu_Latn"},
        lambda de, fr: {"translations": {"language": ["fr", "de"], "translation": [fr, de]}},
    ],
)
def test_records_in_each_container(tmp_path, record):
    records = [record(*pair) for pair in PAIRS]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    assert pairs_in(tmp_path / "t.parquet") == PAIRS
    assert pairs_in(write(tmp_path / "t.jsonl", ["", *map(json.dumps, records), ""])) == PAIRS
    assert pairs_in(write(tmp_path / "t.json", "\ufeff" + json.dumps(records, indent=2))) == PAIRS


def test_records_that_lack_a_language_are_counted():
    records = [{"translation": {"de": "Hund"}}, {"translation": {"de": "Katze", "fr": "chat"}}, {"translation": None}]
    assert prepare(records, DE_FR)[1].warnings == ["Rows of dataset 1 that lack a language of de-fr: 2."]


def test_json_arrays_of_pairs(tmp_path):
    assert pairs_in(write(tmp_path / "t.json", json.dumps(PAIRS))) == PAIRS
    assert pairs_in(write(tmp_path / "t.jsonl", list(map(json.dumps, PAIRS)))) == PAIRS


@pytest.mark.parametrize("line", ['{"de": "Hund", "fr": "chi', "[" * 5000, '{"de": "\\ud83d", "fr": "x"}', "3", "{}"])
def test_a_bad_json_line_is_refused(tmp_path, line):
    with pytest.raises(InputError, match=r"t.jsonl, line 2 "):
        pairs_in(write(tmp_path / "t.jsonl", ['{"de": "Katze", "fr": "chat"}', line]))


def test_truncated_binary_tables_are_refused(tmp_path):
    pq.write_table(pa.table({"de": GERMAN, "fr": FRENCH}), tmp_path / "t.parquet")
    for path in (tmp_path / "t.parquet", workbook(tmp_path / "t.xlsx", only=PAIRS)):
        os.truncate(path, path.stat().st_size // 2)
        with pytest.raises(InputError, match=f"{path.name} is not a whole"):
            pairs_in(path)


@pytest.mark.parametrize("suffix", ["tmx", "xlf", "po", "csv", "tsv", "xlsx", "jsonl", "parquet", "txt", "zip", "gz"])
@pytest.mark.parametrize("content", [bytes(range(256)) * 9, b""], ids=["binary", "empty"])
def test_a_binary_or_empty_file_is_refused_whatever_its_name(tmp_path, suffix, content):
    (path := tmp_path / f"t.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"t.{suffix}"):
        pairs_in(path)
