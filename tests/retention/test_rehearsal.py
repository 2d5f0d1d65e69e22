"""What is rehearsed, on a stand-in for the base that marks each translation with its language."""

from collections import Counter

import pytest
from bitexts import sentences

from polygraft.core.languages import ENGLISH, Direction, Language, directions
from polygraft.data.bitext import Bitext
from polygraft.models.loading import load_family
from polygraft.retention.passages import Passage
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.scope import Scope
from polygraft.retention.survey import Teacher

DE_FR = Direction.parse("de-fr")


class Marker:
    def __init__(self):
        self.requests = []

    def translate(self, requests, sampled=None):
        self.requests += requests
        return [f"{direction.target} {text[-30:]}" for text, direction in requests]


@pytest.fixture(scope="module")
def family(checkpoints):
    return load_family(checkpoints["m2m100"])  # all 100 languages


def rehearsal_for(family, teachers=None, **scope):
    bitext = Bitext.of(DE_FR, sentences("de", 400), sentences("fr", 400))
    passages = [
        Passage.of_bitext("in-domain", bitext, bitext.take([0]), 0, is_lesson=True),
        Passage.general(ENGLISH, 0),
    ]
    return Rehearsal(family, Marker(), Scope.plan(family, [DE_FR], **scope), passages, teachers or {})


def tags(family, examples, column="source"):
    rows = range(len(examples))
    pairs = zip(examples.rows(column, rows), examples.rows("target", rows), strict=True)
    return Counter("-".join(family.tokens[ids[0]].strip("_") for ids in pair) for pair in pairs)


def test_all_languages_are_rehearsed_but_most_where_forgetting_strikes(family):
    found = tags(family, rehearsal_for(family).kept(3000, 0))
    into = Counter(name.split("-")[1] for name in found.elements())
    assert len(into) > 80
    assert into["en"] > into["fr"] > 5 * into["zu"]
    assert into["es"] > 5 * into["zu"]  # a neighbour of French


def test_the_cost_does_not_grow_with_the_number_of_languages(family):
    many, few = rehearsal_for(family), rehearsal_for(family, keep=directions("cs-en,en-cs,es-en,en-es"))
    many.kept(600, 0), few.kept(600, 0)
    assert len(many.writer.requests) == pytest.approx(len(few.writer.requests), rel=0.1)
    assert len(many.scope.verified) <= 22


def test_keep_narrows_what_is_rehearsed(family):
    found = tags(family, rehearsal_for(family, keep=directions("cs-en")).kept(600, 0))
    assert set(found) == {"cs-en", "de-fr"}  # the taught direction is kept on general text


def test_directions_into_the_target_are_free_to_change_on_the_bitexts_text(family):
    rehearsal = rehearsal_for(family)
    rehearsal.passages = rehearsal.passages[:1]
    assert not [name for name in tags(family, rehearsal.kept(600, 0)) if name.endswith("-fr")]


def test_transfer_pairs_other_sources_with_the_real_targets(family):
    rehearsal = rehearsal_for(family, {DE_FR.target: Teacher(5, pivots=True)}, zero_shot=directions("cs-fr"))
    examples = rehearsal.transfer(50, 0)
    assert (tags(family, examples), tags(family, examples, "guide")) == ({"cs-fr": 50}, {"en-fr": 50})
    assert set(family.decode(examples.rows("target", range(50)))) <= set(sentences("fr", 400))


def test_a_strong_pivot_is_imitated_on_its_own_translation_of_each_source(family):
    rehearsal = rehearsal_for(family, {DE_FR.target: Teacher(30, pivots=True)}, zero_shot=directions("cs-fr"))
    examples = rehearsal.transfer(50, 0)
    assert set(tags(family, examples)) == {"cs-fr", "de-fr"}
    assert [str(direction) for _, direction in rehearsal.writer.requests[-50:]] == ["en-fr"] * 50
    assert not set(family.decode(examples.rows("target", range(50)))) & set(sentences("fr", 400))


def test_the_base_is_never_asked_to_read_or_write_a_new_language(family):
    rehearsal = rehearsal_for(family, new=[DE_FR.target])
    rehearsal.kept(300, 0), rehearsal.transfer(100, 0)
    assert rehearsal.writer.requests
    assert not [direction for _, direction in rehearsal.writer.requests if DE_FR.target in direction]


def test_a_regional_pair_stands_for_the_models_own_language(family):
    scope = Scope.plan(family, directions("en-US:pt-BR"), keep=directions("de-en"))
    assert Language.parse("pt") not in scope.weights
    assert directions("de:en-US")[0] in scope.verified
