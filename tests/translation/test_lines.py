import re
from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.core.languages import ENGLISH, Direction
from polygraft.core.placeholders import missing, placeholders
from polygraft.models.decoding import decoder_for
from polygraft.translation import translate_lines

DE_FR = Direction.parse("de-fr")


class Scripted:
    """A decoder, and its own family, that translates by a rule and takes ten characters or fewer as a token."""

    max_length = 30

    def __init__(self, rule):
        self.rule, self.family, self.calls = rule, self, []

    def check(self, direction):
        self.checked = direction

    def encode_sources(self, texts, direction):
        return [re.findall(r"\S{1,10}", text) for text in texts]

    def translate(self, texts, direction, beam):
        self.calls.append((str(direction), texts))
        return [self.rule(text) for text in texts]


def through(rule, line, direction=DE_FR):
    [translation] = translate_lines(Scripted(rule), [line], direction)
    return translation


def test_sentences_are_translated_alone_and_keep_their_spacing():
    line = "  Hallo Dr. Weber.  Kommst du am 3. Mai?\tJa\nGut. "
    assert through("[{}]".format, line) == "  [Hallo Dr. Weber.]  [Kommst du am 3. Mai?]\t[Ja]\n[Gut.] "


def test_sentences_from_chinese_get_a_space():
    assert through(lambda _: "Hi.", "你好。再见。", Direction.parse("zh-en")) == "Hi. Hi."


@pytest.mark.parametrize("line", ["", "  ", "https://example.org/a.b?c", "1.234,50", "---", "<br/> %s"])
def test_a_line_without_words_never_reaches_the_model(line):
    decoder = Scripted(lambda _: "invented prose")
    assert list(translate_lines(decoder, [line], DE_FR)) == [line]
    assert decoder.calls == []


@given(st.lists(st.text("ab Z.?,\t\u2028😀{}<>%s7", max_size=120)))
def test_a_copying_model_returns_its_input(lines):
    assert list(translate_lines(Scripted(str), lines, Direction.parse("de-zh"))) == lines


@pytest.mark.parametrize("line", ["eins zwei drei, " * 40 + "vier", "wort " * 99 + "ende", "x" * 1000])
def test_a_long_sentence_is_split_and_nothing_is_lost(line):
    decoder = Scripted(str.upper)
    [translation] = translate_lines(decoder, [line], DE_FR)
    assert translation.replace(" ", "") == line.upper().replace(" ", "")
    assert max(map(len, decoder.encode_sources(decoder.calls[0][1], DE_FR))) <= decoder.max_length


def test_endless_input_is_streamed():
    lines = (f"zeile{'n' * (number % 3)}" for number in count())
    assert list(islice(translate_lines(Scripted(str.upper), lines, DE_FR), 3)) == ["ZEILE", "ZEILEN", "ZEILENN"]


@pytest.mark.parametrize(("pair", "legs"), [("de-fr", ["de-en", "en-fr"]), ("de-en", ["de-en"])])
def test_pivot(pair, legs):
    decoder = Scripted("{}!".format)
    assert list(translate_lines(decoder, ["Ja"], Direction.parse(pair), pivot=ENGLISH)) == ["Ja" + "!" * len(legs)]
    assert [direction for direction, _ in decoder.calls] == legs


def test_a_bad_beam_is_refused_before_any_line_is_read():
    with pytest.raises(InputError, match="beam size is 0"):
        translate_lines(Scripted(str), [], DE_FR, beam=0)


@pytest.mark.parametrize(
    ("source", "written", "delivered"),
    [
        ("{a} gibt <b>{b}</b>", "<b>{b}</b> vient de {a}", "<b>{b}</b> vient de {a}"),
        ("3 Kinder, 1,5 Liter", "trois enfants, 1.5 litre", "trois enfants, 1.5 litre"),
        ("Hallo %(name)s!", "% (name) s, salut !", "%(name)s, salut !"),
        ("Noch {count} Tage", "Encore {compte} jours", "Encore {count} jours"),
        ("Noch {count} Tage", "Encore <unk>count<unk> jours", "Encore {count} jours"),
        ("Für {name}", "Pour {name} et {name} seul", "Pour {name} et seul"),
        ("%s hat %d", "%d à %s", "%s à %d"),
        ("Ein <b>rotes</b> Haus", "Une maison </b>rouge<b>", "Une maison <b>rouge</b>"),
        ("<b>A</b> <i>B</i> da", "<i>B</i> <b>A</b> là", "<i>B</i> <b>A</b> là"),
    ],
)
def test_the_models_own_placement_stands_where_it_can_be_mended(source, written, delivered):
    decoder = Scripted(lambda _: written)
    assert list(translate_lines(decoder, [source], DE_FR)) == [delivered]
    assert decoder.calls == [("de-fr", [source])]


@pytest.mark.parametrize(
    ("source", "masked", "written", "delivered"),
    [
        ("{a} grüßt {b}.", "X1 grüßt X2.", "X2 est salué par x 1.", "{b} est salué par {a}."),
        ("Ein <b>rotes</b> Haus", "Ein X1 rotes X2 Haus", "Une maison X1 rouge X2", "Une maison <b>rouge</b>"),
        ("<p>Für <b>%s</b></p>", "X1 Für X2", "X1 Pour X2", "<p>Pour <b>%s</b></p>"),
        ("<p>Der X1 für %s</p>", "Der X1 für X2", "Le X1 pour X2 X2", "<p>Le X1 pour %s</p>"),
    ],
)
def test_a_retry_hides_placeholders_behind_codes(source, masked, written, delivered):
    assert through(lambda text: written if text == masked else "rien", source) == delivered


@pytest.mark.parametrize(
    ("source", "written", "delivered"),
    [
        ("{n} Tage sind um.", "jours ont passé.", "{n} jours ont passé."),
        ("Wir grüßen dich {name}.", "Nous te saluons.", "Nous te saluons {name}."),
        ("Ein <b>gut</b> Rat", "Une bon mot", "Une <b>bon</b> mot"),
        ("Nur <b>%d</b> Tag", "Que jour", "Que <b>%d</b> jour"),
        ("Seit 1987 offen", "Ouvert en 1978", "Ouvert en 1987"),
        ("Preis: {price}", "Prix : {", "Prix: {price}"),
        ('Spalte "{name}" fehlt.', "Colonne manque.", 'Colonne "{name}" manque.'),
        ("{a} sieht nun {b} an", "voilà {a} voit ça bien", "voilà {a} voit ça {b} bien"),
    ],
)
def test_what_the_model_drops_is_put_back(source, written, delivered):
    assert through(lambda _: written, source) == delivered


PARTS = [
    "%s",
    "%d",
    "%(n)s",
    "{}",
    "{name}",
    "{{ x }}",
    "<b>",
    "</b>",
    "&amp;",
    "https://a.org/b ",
    "a@b.org ",
    "4711 ",
]
DEBRIS = ["{", "}", "<", ">", "%", "<unk>", "X1", "X2", "P1", "{nom}", "<i>", "<a ", "mot", " ", ". ", "12", "字", "s"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PARTS, "Wort ", " ", "Satz. "])), st.lists(st.sampled_from(PARTS + DEBRIS)))
def test_placeholders_survive_whatever_the_model_writes(parts, written):
    source = "".join(parts)
    translation = through(lambda _: "".join(written), source)
    assert missing(source, translation) == []
    assert not placeholders(source) or sorted(placeholders(translation)) == sorted(placeholders(source))


def test_a_line_that_cannot_be_made_safe_stays_as_it_is(caplog):
    assert through(lambda _: "en 12", "Satz%s") == "Satz%s"
    assert "Left untranslated" in caplog.text


def test_a_real_decoder_gives_its_own_output_for_plain_text_and_keeps_markup(checkpoints):
    decoder, plain, marked = decoder_for(checkpoints["nllb"]), "Ein Hund läuft", "Hallo <b>{name}</b>, noch %d Tage"
    first, empty, last = translate_lines(decoder, [plain, "", marked], DE_FR)
    assert [first, empty] == [decoder.translate([plain], DE_FR)[0].replace("<unk>", ""), ""]
    assert sorted(placeholders(last)) == sorted(placeholders(marked))
