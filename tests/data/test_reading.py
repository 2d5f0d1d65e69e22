"""Line-aligned files, folders, archives and datasets."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import tarfile
import zipfile

import pyarrow as pa
import pytest
from data.sample import DE_FR, ENGLISH, FRENCH, GERMAN, PAIRS, pairs_in, pairs_of, write

from polygraft.core.errors import InputError
from polygraft.core.files import cache
from polygraft.core.languages import Direction, Language, directions
from polygraft.data import archives, store, table
from polygraft.data.files import MAX_CHARACTERS
from polygraft.data.reading import languages_in, read, read_all, read_lines, read_monolingual

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.fixture
def folder(tmp_path):
    for language, lines in {"de": GERMAN, "fr": FRENCH, "en": ENGLISH}.items():
        write(tmp_path / "set" / f"test.{language}", lines)
    return tmp_path / "set"


@pytest.mark.parametrize(
    "names",
    [
        "new.de new.fr",
        "deu_Latn.dev fra_Latn.dev",
        "de-fr.train.de de-fr.train.fr",
        "train.de.txt train.fr.txt",
        "my_corpus_de.txt my_corpus_fr.txt",
        "German.txt French.txt",
        "de/train.txt fr/train.txt",
        "source.de target.fr",
        "train.src train.tgt",
        "first.txt second.txt",
    ],
)
def test_aligned_files_are_matched_in_either_order(tmp_path, names):
    files = [write(tmp_path / name, lines) for name, lines in zip(names.split(), (GERMAN, FRENCH), strict=True)]
    assert pairs_in(files) == pairs_in(files[::-1]) == PAIRS


def test_a_rare_language_is_known_by_its_code(tmp_path):
    files = [write(tmp_path / "dev.de", GERMAN), write(tmp_path / "dev.bzd", FRENCH)]
    assert pairs_in(files, "de-bzd") == PAIRS


@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\x85", "\x0b", "\x0c", "\x1c", "\r"])
def test_only_a_line_feed_ends_a_line(tmp_path, separator):
    german = "\ufeff" + "\r\n".join(line.replace(" ", separator, 1) for line in GERMAN)
    assert pairs_in([write(tmp_path / "a.de", german), write(tmp_path / "a.fr", [*FRENCH, "", " "])]) == PAIRS


def test_an_empty_line_drops_its_pair_alone(tmp_path):
    assert pairs_in([write(tmp_path / "a.de", ["", *GERMAN[1:]]), write(tmp_path / "a.fr", FRENCH)]) == PAIRS[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n".join(GERMAN[:4]).encode(), r"a.de has 4 lines, but .*a.fr has 6"),
        (b"", "a.de is empty"),
        ("\n".join(GERMAN[1:]).encode("cp1252"), "a.de, line 3 is not UTF-8"),
        ("\n".join(GERMAN).encode("utf-16"), "a.de, line 1 .* UTF-16"),
        ("\r".join(GERMAN).encode(), "a.de, line 1 ends in a carriage return"),
        (b"Hallo\n\x00\x01\x02", "a.de, line 2 has zero bytes"),
        (b"Hallo\n" + b"x" * (MAX_CHARACTERS + 1), "a.de, line 2 is over the limit"),
    ],
    ids=["short", "empty", "cp1252", "utf-16", "cr", "binary", "long"],
)
def test_a_bad_side_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "a.de").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read([tmp_path / "a.de", write(tmp_path / "a.fr", FRENCH)], DE_FR)


def test_errors_say_what_there_is_instead(folder):
    with pytest.raises(InputError, match=r"no de-cs pairs .* languages are de, en, fr"):
        pairs_in(folder, "de-cs")
    with pytest.raises(InputError, match=r"test.de has no partner"):
        pairs_in(folder / "test.de")
    with pytest.raises(InputError, match=r"does not exist. Did you mean .*test.de"):
        pairs_in(folder / "tesst.de")
    with pytest.raises(InputError, match="Give one split"):
        pairs_in({"train": [], "test": []})


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_whole_or_refused(folder, suffix):
    packed, path = COMPRESSORS[suffix]((folder / "test.de").read_bytes()), folder / f"test.de.{suffix}"
    path.write_bytes(packed)
    assert pairs_in([path, folder / "test.fr"]) == PAIRS
    path.write_bytes(packed[:-6])
    with pytest.raises(InputError, match=f"test.de.{suffix} cannot be read.*cut short"):
        pairs_in([path, folder / "test.fr"])


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives_are_read_whole_or_refused(folder, tmp_path, kind):
    path = tmp_path / shutil.make_archive(str(tmp_path / "set"), kind, folder)
    assert pairs_in(path) == PAIRS
    for size in (path.stat().st_size // 3, 10) if kind != "gztar" else (path.stat().st_size - 4, 100):
        os.truncate(path, size)
        with pytest.raises(InputError, match=f"{path.name} cannot be"):
            pairs_in(path)


def test_a_tar_cut_between_members_is_refused(folder, tmp_path):
    path = shutil.make_archive(str(tmp_path / "set"), "tar", folder)
    with tarfile.open(path) as archive:
        os.truncate(path, archive.getmembers()[-1].offset)
    with pytest.raises(InputError, match="no end marker"):
        pairs_in(path)


def test_archives_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 1000)
    for name, content, message in [("a.de", "x" * 10**6, "200 times its size"), ("b.zip", "", "inside an archive")]:
        with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)
        with pytest.raises(InputError, match=message):
            pairs_in(tmp_path / "a.zip")


def test_a_folder_joins_its_sets_and_names_what_it_passes_over(folder, caplog):
    write(folder / "more" / "extra.de", GERMAN[:2]), write(folder / "more" / "extra.fr", FRENCH[:2])
    write(folder / "README.md", "About"), write(folder / "config.json", '{"size": 3}'), write(folder / ".x.tsv", "\0")
    write(folder / "lonely.de", GERMAN), write(folder / "terms.txt", "Tür\tporte", "cp1252")
    assert pairs_in(folder) == PAIRS[:2] + PAIRS
    assert all(name in caplog.text for name in ["config.json", "lonely.de", "terms.txt, line 1 is not UTF-8"])
    assert "README" not in caplog.text


def test_an_n_way_set_gives_the_directions_that_it_has(folder):
    assert list(map(str, languages_in(folder))) == ["de", "en", "fr"]
    assert len(read_all(folder)) == 6
    sets = read_all(folder, directions("fr-en,de-cs,de-fr"))
    assert (list(map(str, sets)), pairs_of(sets[DE_FR])) == (["fr-en", "de-fr"], PAIRS)
    assert read_all(folder, directions("cs-es")) == {}


def test_separate_sets_are_not_crossed(tmp_path):
    write(tmp_path / "a.de", GERMAN), write(tmp_path / "a.en", ENGLISH)
    write(tmp_path / "b.fr", FRENCH), write(tmp_path / "b.en", ENGLISH)
    assert sorted(map(str, read_all(tmp_path))) == ["de-en", "en-de", "en-fr", "fr-en"]


def test_datasets_are_any_iterables_of_records(folder):
    records = [{"id": "7", "translation": {"fr": target, "de": source}} for source, target in PAIRS]
    assert pairs_in(records) == pairs_in(iter(records)) == pairs_in(PAIRS) == pairs_in(folder.glob("*")) == PAIRS
    assert pairs_in([folder, iter(records)]) == PAIRS * 2
    assert len(read_all(iter(records))) == 2
    with pytest.raises(InputError, match=r"dataset 1, record 7 has no text"):
        pairs_in([*records, 3])
    with pytest.raises(InputError, match=r"dataset 1, record 1 is not valid Unicode"):
        pairs_in([{"de": "\ud83d", "fr": "x"}])


def test_plain_lines(tmp_path):
    path = write(tmp_path / "news.de.txt", "\ufeffeins\r\n\r\n zwei\u2028drei")
    assert list(read_lines(path)) == ["eins", "", " zwei\u2028drei"]
    assert read_monolingual([path]) == {Language.parse("de"): ["eins", "zwei drei"]}
    with pytest.raises(InputError, match="not named for a language"):
        read_monolingual([write(tmp_path / "news.txt", "eins")])


def test_files_are_read_again_only_when_their_bytes_change(folder, monkeypatch):
    pairs_in(folder)
    with monkeypatch.context() as patch:
        patch.setattr(table, "_write", None)
        assert pairs_in(folder) == PAIRS
    before = (folder / "test.de").stat()
    write(folder / "test.de", GERMAN[::-1])
    os.utime(folder / "test.de", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(folder, DE_FR).sources == GERMAN[::-1]


def test_the_cache_is_bounded_and_spares_what_is_in_use(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYGRAFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "MAX_BYTES", 1)
    first, second = read(folder, DE_FR), read(folder, Direction.parse("en-de"))
    assert len(list(cache("corpora").iterdir())) == 1
    assert (first.sources, second.sources) == (GERMAN, ENGLISH)


def test_other_tools_files_give_the_expected_pairs(shared):
    folder = shared / "data" / "formats"
    for name, expected in json.loads((folder / "expected.json").read_text(encoding="utf-8"))["files"].items():
        sets = read_all(folder / name, directions(f"{expected['source_lang']}:{expected['target_lang']}"))
        pairs = [list(pair) for bitext in sets.values() for pair in pairs_of(bitext)]
        assert len(pairs) == expected["usable_pairs"], name
        assert pairs[:1] + pairs[-1:] == list(filter(None, [expected["first_pair"], expected["last_pair"]])), name
