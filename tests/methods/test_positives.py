import random

import pytest

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction
from polygraft.data.bitext import Bitext
from polygraft.methods.code_switching import Dictionary, with_positives
from polygraft.methods.glossary import glossary_lesson
from polygraft.models.loading import load_family

DE_FR = Direction.parse("de-fr")


@pytest.mark.parametrize("text", ["Hunde chiens\nSchnee neige\n", "\ufeffhunde\tchiens\r\n\r\nSCHNEE\t neige \r\n"])
def test_a_dictionary_reads_the_same_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "words.txt").write_bytes(text.encode())
    assert Dictionary.read(path).translations == {"hunde": ["chiens"], "schnee": ["neige"]}


def test_a_word_without_a_translation_is_named_with_its_line(tmp_path):
    (path := tmp_path / "words.txt").write_text("Hunde chiens\nSchnee\n")
    with pytest.raises(InputError, match="line 2: 'Schnee' has no translation"):
        Dictionary.read(path)


def test_nine_in_ten_known_words_are_switched():
    switched = Dictionary({"hunde": ["chiens"]}).switch("Zwei Hunde, " * 1000, random.Random(0))
    assert switched.count("Zwei") == 1000
    assert switched.count("chiens,") == pytest.approx(900, abs=30)


def test_a_positive_is_the_target_or_the_switched_source_under_its_own_tag(checkpoints):
    family, bitext = load_family(checkpoints["nllb"]), Bitext.of(DE_FR, ["Zwei Hunde"] * 20, ["Deux chiens"] * 20)
    [examples] = with_positives(family, bitext, Dictionary({"hunde": ["chiens"]}), 0)
    found = {(family.tokens[ids[0]], *family.decode([ids])) for ids in examples.rows("positive", range(20))}
    assert found == {("fra_Latn", "Deux chiens"), ("deu_Latn", "Zwei chiens")}


def test_a_term_is_taught_alone_and_in_sentences_that_render_it():
    bitext = Bitext.of(DE_FR, ["Der Hund bellt", "Ein Hund"], ["Le toutou aboie", "Un chien"])
    lesson = glossary_lesson(Bitext.of(DE_FR, ["Hund"], ["toutou"]), bitext)
    assert lesson.targets[:2] == ["toutou", "Le toutou aboie"]
    assert all("toutou" in target for target in lesson.targets)
