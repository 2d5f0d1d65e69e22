"""TMX, XLIFF and PO."""

import pytest
from data.sample import DE_FR, PAIRS, pairs_in, write

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction
from polygraft.data.cleaning import prepare


def unit(*variants: tuple[str, str]) -> str:
    return "<tu>" + "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in variants) + "</tu>\n"


def tmx(*units: str, prolog: str = "") -> str:
    return f'{prolog}<tmx version="1.4"><header srclang="*all*"/><body>\n{"".join(units)}</body></tmx>'


def xliff(body: str, languages: str = 'source-language="de" target-language="fr"') -> str:
    spaces = 'xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:mq="MQXliff"'
    return f'<xliff version="1.2" {spaces}><file {languages}><body>{body}</body></file></xliff>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_tmx_keeps_text_and_drops_codes(tmp_path, encoding):
    source = '<bpt i="1">&lt;b<sub>Titel</sub>&gt;</bpt>Grüß<ept i="1">x</ept>e <hi>an\n  <!-- c -->alle</hi><ph>y</ph>'
    prolog = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    text = tmx(unit(("FR-01", "<![CDATA[<salut>]]>"), ("DE-de", source)), unit(("de", "allein")), prolog=prolog)
    assert pairs_in(write(tmp_path / "m.tmx", text, encoding)) == [("Grüße an alle", "<salut>")]


def test_tmx_gives_each_alternative_translation(tmp_path):
    path = write(tmp_path / "m.tmx", tmx(unit(("de", "Auto"), ("fr", "voiture"), ("fr", "auto"))))
    assert pairs_in(path) == [("Auto", "voiture"), ("Auto", "auto")]


def test_two_regions_are_ambiguous_in_one_file_and_a_warning_in_two(tmp_path, caplog):
    units = [unit(("en", "bus"), ("pt-BR", "ônibus")), unit(("en-US", "bus"), ("pt-PT", "autocarro"))]
    path = write(tmp_path / "m.tmx", tmx(*units))
    with pytest.raises(InputError, match=r"'pt' is ambiguous in .*m.tmx. Name one of: pt-BR, pt-PT"):
        pairs_in(path, "en-pt")
    assert pairs_in(path, "en:pt-PT") == [("bus", "autocarro")]
    assert len(pairs_in([write(tmp_path / f"{at}.tmx", tmx(each)) for at, each in enumerate(units)], "en-pt")) == 2
    assert "'pt' was read as pt-BR in" in caplog.text


def test_an_external_entity_is_not_resolved(tmp_path):
    outside = write(tmp_path / "outside.txt", "private")
    prolog = f'<!DOCTYPE tmx [<!ENTITY own "Haus"><!ENTITY other SYSTEM "{outside.as_uri()}">]>'
    path = write(tmp_path / "m.tmx", tmx(unit(("de", "&own;"), ("fr", "maison")), prolog=prolog))
    assert pairs_in(path) == [("Haus", "maison")]
    with pytest.raises(InputError, match="line 2 is not well-formed"):
        pairs_in(write(path, tmx(unit(("de", "&other;"), ("fr", "maison")), prolog=prolog)))


def test_entities_that_multiply_are_refused(tmp_path):
    entities = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(8))
    with pytest.raises(InputError, match=r"m.tmx, line \d+ is not well-formed"):
        pairs_in(
            write(tmp_path / "m.tmx", tmx(unit(("de", "&e8;"), ("fr", "x")), prolog=f"<!DOCTYPE tmx [{entities}]>"))
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx(*[unit(("de", "a"), ("fr", "b"))] * 3)[:-30], "line 4 is not well-formed"),
        (tmx(unit(("de", "a & b"), ("fr", "b"))), "line 2 is not well-formed"),
        (
            tmx(unit(("de", "a&nbsp;b"), ("fr", "b")), prolog='<!DOCTYPE tmx SYSTEM "x.dtd">'),
            "line 2 is not well-formed",
        ),
        (tmx(unit(("de", "<hi>" * 101 + "</hi>" * 101), ("fr", "b"))), "line 2 nests inline tags over 100"),
        (tmx("<a>" * 5000 + "</a>" * 5000), "line 2 is not well-formed"),
        (tmx("<tu><tuv><seg>a</seg></tuv></tu>"), "line 2 has a <tuv> with no xml:lang"),
        ("<html/>", "opens with <html>"),
    ],
    ids=["cut", "ampersand", "entity", "inline", "deep", "language", "html"],
)
def test_bad_xml_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        pairs_in(write(tmp_path / "m.tmx", text))


def test_xliff_1_takes_finished_segments(tmp_path):
    body = """
    <trans-unit><source>Ein <g id="1">Haus</g><x id="2"/></source><target state="needs-review-l10n">Une maison</target>
      <alt-trans><source>Haus</source><target>logis</target></alt-trans></trans-unit>
    <trans-unit><source>neu</source><target state="new">neu</target></trans-unit>
    <trans-unit><source>offen</source><alt-trans><target>ouvert</target></alt-trans></trans-unit>
    <trans-unit restype="x-gettext-domain-header"><source>Kopf</source><target>tête</target></trans-unit>
    <group translate="no"><trans-unit><source>fest</source><target>fixe</target></trans-unit>
      <trans-unit translate="yes"><source>doch</source><target>si</target></trans-unit></group>
    <trans-unit><source>Eins. Zwei.</source>
      <seg-source><g><mrk mtype="seg" mid="1">Eins.</mrk></g> <mrk mtype="seg" mid="2">Zwei.</mrk></seg-source>
      <target><mrk mtype="seg" mid="2">Deux<mrk mtype="x-sdl-deleted">ième</mrk>.</mrk>
        <mrk mtype="seg" mid="1">Un<mrk mtype="x-mq-tc" mq:tctype="del">e</mrk>.</mrk></target></trans-unit>"""
    path = write(tmp_path / "a.sdlxliff", xliff(body))
    assert pairs_in(path) == [("Ein Haus", "Une maison"), ("doch", "si"), ("Eins.", "Un."), ("Zwei.", "Deux.")]
    dropped = prepare(path, DE_FR, clean=False)[1].dropped
    assert {each.rule: each.count for each in dropped} == {"empty side": 1, "unfinished translation": 1}


def test_xliff_2_takes_each_segment(tmp_path):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="fr" trgLang="de"><file><unit>
      <m:matches xmlns:m="urn:oasis:names:tc:xliff:matches:2.0"><m:match><source>x</source><target>y</target></m:match>
      </m:matches><originalData><data id="d">&lt;b></data></originalData>
      <segment><source><pc id="1">Un</pc><ph id="2"/>.</source><target><sm id="3"/>Eins.<em/></target></segment>
      <ignorable><source>z</source><target>z</target></ignorable>
      <segment state="initial"><source>Deux.</source><target>Zwei.</target></segment></unit>
      <unit translate="no"><segment><source>a</source><target>b</target></segment></unit></file></xliff>"""
    assert pairs_in(write(tmp_path / "a.xlf", text)) == [("Eins.", "Un.")]


def test_xliff_may_embed_a_large_document_and_leave_out_its_target_language(tmp_path):
    units = "".join(f"<trans-unit><source>{de}</source><target>{fr}</target></trans-unit>" for de, fr in PAIRS)
    path = write(
        tmp_path / "a.xlf", xliff(f"<internal-file>{'A' * 11**7}</internal-file>{units}", 'source-language="de"')
    )
    assert pairs_in(path) == PAIRS


CATALOG = r"""
msgid ""
msgstr ""
"Language: fr_FR\n"
"Content-Type: text/plain; charset=ISO-8859-1\n"

#, fuzzy
#~ msgid "Old"
#~ msgstr "Vieux"

msgctxt "menu"
msgid "Open \"%s\""
msgstr ""
"Ouvrir\n"
"\"%s\" \\ d\351jà"

#, c-format, fuzzy
#| msgid "Shut"
msgid "Close"
msgstr "Fermer"
msgid "One file"
msgid_plural "%d files"
msgstr[0] "Un fichier"
msgstr[1] "%d fichiers"

msgid "Save"
msgstr ""
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_po_takes_finished_messages(tmp_path, end):
    path = write(tmp_path / "a.po", CATALOG.replace("\n", end), "latin-1")
    assert pairs_in(path, "en-fr") == [('Open "%s"', 'Ouvrir "%s" \\ déjà'), ("One file", "Un fichier")]
    dropped = prepare(path, Direction.parse("fr-en"), clean=False)[1].dropped
    assert [each.examples[0][0] for each in dropped] == [f"{path}, line 26", f"{path}, line 19"]


def test_po_without_a_language_goes_by_its_path(tmp_path):
    for name, text in {"de.po": "Ja", "fr.po": "Oui", "sr@latin/LC_MESSAGES/app.po": "Da"}.items():
        write(tmp_path / name, f'msgid "Yes"\nmsgstr "{text}"')
    assert (pairs_in(tmp_path, "en-fr"), pairs_in(tmp_path, "en:sr-Latn")) == ([("Yes", "Oui")], [("Yes", "Da")])


def test_po_messages_need_not_be_english(tmp_path):
    entries = ['msgid "{}"\nmsgstr "{}"'.format(*(text.replace('"', '\\"') for text in pair)) for pair in PAIRS]
    assert pairs_in(write(tmp_path / "a.po", entries)) == PAIRS


@pytest.mark.parametrize("ending", ['msgid "b"\nmsgstr "cut', 'msgid "b"\nmsgid "c"', '\nmsgid "b"', "\n<<<<<<< HEAD"])
def test_a_broken_catalog_is_refused(tmp_path, ending):
    with pytest.raises(InputError, match=r"a.po, line 4"):
        pairs_in(write(tmp_path / "a.po", f'msgid "a"\nmsgstr "b"\n{ending}'), "en-fr")
