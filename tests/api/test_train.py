"""`train`, its recipes, and what the other commands make of its results."""

import json
import re
from pathlib import Path

import pytest
import torch
import yaml
from bitexts import QUICK, sentences, write_bitext
from safetensors.torch import load_file

import polygraft
from polygraft import InputError
from polygraft.api.opening import open_decoder
from polygraft.cli.main import main
from polygraft.core.languages import Direction
from polygraft.core.recipe import read_recipe
from polygraft.core.training import TrainingRecipe
from polygraft.evaluation.scores import score
from polygraft.models.decoding import decoder_for, eager_decoder
from polygraft.models.loading import load, load_family
from polygraft.training.trainer import Trainer

RECIPES = sorted((Path(__file__).parents[2] / "recipes").glob("*.yaml"))
SMALL = {"network": {"layers": 2, "width": 32}, "vocabulary": {"size": 150}, "clean": False}
DE_FR = Direction.parse("de-fr")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_bitext(tmp_path_factory.mktemp("data"), languages=("cs", "de", "en", "fr"), count=30)


def train(data, out, **settings):
    usual = {"layout": "english-centric", "phases": [QUICK], **SMALL}
    return polygraft.train(data=data, out=out, **usual | settings)


@pytest.fixture(scope="module")
def base(data, tmp_path_factory):
    return train(data, tmp_path_factory.mktemp("base"), spare_languages="es,it")


def weights(run):
    return {
        f"{file.name} {name}": value
        for file in run.result.rglob("*.safetensors")
        for name, value in load_file(file).items()
    }


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def test_the_nine_recipes_are_there():
    names = "bilingual ciat language-aware lass multilingual robt sde serial-adapter sparse-layer"
    assert [path.stem for path in RECIPES] == sorted(names.split())


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_each_recipe_runs_and_its_result_translates(recipe, data, base, tmp_path):
    written = yaml.safe_load(recipe.read_text())
    phases = [phase | QUICK for phase in written["phases"]]
    start = {"model": base.folder} if "model" in written else {}
    run = polygraft.train(recipe, data=data, phases=phases, out=tmp_path, **SMALL, **start)

    losses = [curve.points for curve in run.report.curves if curve.name == "validation loss"][-1]
    assert losses[-1][1] < losses[0][1]
    assert run.report.plugin == (recipe.stem not in ("multilingual", "bilingual", "robt")) == run.plugin.is_dir()
    assert (run.report.parameters_added > 0) == (run.report.plugin and recipe.stem != "lass")
    for pair in ["en-de"] + ["de-fr"] * (recipe.stem != "bilingual"):
        assert len(list(polygraft.translate(run.folder, sentences("de", 2), pair=pair))) == 2


@pytest.mark.parametrize(
    ("tags", "opening", "prefix"),
    [
        ("T-ENC", ["fra_Latn"], []),
        ("T-DEC", [], ["fra_Latn"]),
        ("s-enc-t-enc", ["deu_Latn", "fra_Latn"], []),
        ("S-ENC-T-DEC", ["deu_Latn"], ["fra_Latn"]),
    ],
)
def test_a_checkpoint_remembers_its_tags_and_is_stock(tags, opening, prefix, data, tmp_path, monkeypatch):
    separate = tags == "T-DEC"
    run = train(data, tmp_path / "run", tags=tags, vocabulary={"size": 150, "separate": separate})
    family, lines = load_family(run.model), sentences("de", 2)
    assert [family.tokens[index] for index in family.encode_sources([""], DE_FR)[0]] == [*opening, "</s>"]
    assert [family.tokens[index] for index in family.prefix(DE_FR)] == prefix
    assert family.supports(Direction.parse("nl-fr")) == ("deu_Latn" not in opening)

    stock = eager_decoder(load(run.model)).translate(lines, DE_FR, retry=False)
    assert decoder_for(run.folder).translate(lines, DE_FR, retry=False) == stock
    assert polygraft.export(run.folder, out=tmp_path / "exported").mean_difference < 0.005
    card, scope = (run.model / "README.md").read_text(), {}
    assert str(tmp_path) not in card
    monkeypatch.chdir(run.model)
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1].replace("=200", "=4"), scope)
    assert scope["ids"] == family.encode_sources([scope["text"]], Direction.parse("cs-en"))[0]


@pytest.mark.usefixtures("fluent_base")
def test_a_model_trains_on_its_own_tags_after_another_with_the_same_vocabulary(data, tmp_path, monkeypatch):
    step, seen = Trainer.step, []

    def watched(trainer, batches, *others):
        family, (batch,) = trainer.engine.model.family, batches
        rows = (batch.examples.rows(side, batch.indices) for side in ("source", "target"))
        tags = set(map(family.tag, family.targets))
        seen.append(tuple({len(tags.intersection(row.tolist())) for row in side} for side in rows))
        return step(trainer, batches, *others)

    monkeypatch.setattr(Trainer, "step", watched)
    for tags, expected in {"T-ENC": ({1}, {0}), "T-DEC": ({0}, {1}), "S-ENC-T-ENC": ({2}, {0})}.items():
        train(data, tmp_path / tags, tags=tags)
        assert seen[-1] == expected


def test_adapt_takes_the_result_and_its_lesson_counts_as_trained(data, tmp_path):
    base = train(data, tmp_path / "base", tags="T-ENC")
    run = polygraft.adapt(base.folder, data, pair="de-fr", out=tmp_path / "run", options=QUICK, clean=False, budget=100)
    assert load_family(run.model).prefix(DE_FR) == []
    labels = {each.direction: each.exposure for each in polygraft.evaluate(run.folder, data, sample=2).directions}
    assert (labels["de-fr"], labels["cs-fr"], labels["en-de"]) == ("regular", "unseen pair", "regular")


def test_separate_subwords_share_no_row_between_languages(data, tmp_path):
    family = load_family(train(data, tmp_path, vocabulary={"size": 150, "separate": True}).model)
    used = {}
    for file in data[1:]:
        lines, direction = file.read_text().splitlines()[:10], Direction.parse(f"cs-{file.suffix[1:]}")
        labels = family.encode_targets(lines, direction)
        assert family.decode(labels) == lines
        used[file.suffix] = {index for ids in labels for index in ids[1:-1]}
    assert len(used[".de"] & used[".fr"]) + len(used[".de"] & used[".en"]) == 0


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"layout": "many-to-one"}, "cs-en de-en fr-en"),
        ({"layout": "one-to-many", "centre": "German"}, "de-cs de-en de-fr"),
        ({"layout": "many-to-many"}, "cs-de cs-en cs-fr de-cs de-en de-fr en-cs en-de en-fr fr-cs fr-de fr-en"),
        ({"pair": "de-fr", "both_ways": True}, "de-fr fr-de"),
    ],
)
def test_layouts(settings, expected, data, tmp_path):
    run = train(data, tmp_path, phases=[{"steps": 1}], **settings)
    assert sorted(run.report.directions) == expected.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tgas: T-ENC", "Did you mean tags"),
        ("network: {widht: 64}", "no 'widht' in 'network' .* Did you mean width"),
        ("vocabulary: {seperate: true}", "Did you mean separate"),
        ("phases: [{method: lass, prunned: 0.5}]", "no 'prunned' in phase 1. Did you mean pruned"),
        ("phases: [{method: cait}]", "Did you mean ciat"),
        ("phases: [{method: graft}]", "train has no method 'graft'"),
        ("phases: [{method: ciat}]", "would leave the shared weights random"),
        ("phases: [{}, {method: ciat}, {method: lass}]", "ciat and lass both add modules"),
        ("network: {width: 30, heads: 4}", "divide among 4 heads"),
        ("tags: ENC", "'tags' .* cannot be 'ENC'"),
        ("centre: it", "no english-centric direction around it"),
        ("vocabulary: {size: 16}", "different characters"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_remedy(text, message, data, tmp_path):
    (recipe := tmp_path / "recipe.yaml").write_text(f"layout: english-centric\nclean: false\n{text}\n")
    with pytest.raises(InputError, match=message):
        polygraft.train(recipe, data=data, out=tmp_path / "run")
    assert not list((tmp_path / "run").glob("[!.]*"))


@pytest.mark.parametrize("stop", [3, 9, 16])
def test_a_stopped_run_goes_on_to_the_same_weights(stop, data, tmp_path, monkeypatch):
    phases = [QUICK, {"method": "lass", **QUICK}]
    whole, step, calls = train(data, tmp_path / "whole", phases=phases), Trainer.step, []

    def stopping(*arguments):
        calls.append(1)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Trainer, "step", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "stopped", phases=phases)
    assert same(weights(train(data, tmp_path / "stopped", phases=phases)), weights(whole))


def test_the_stored_recipe_repeats_the_run_and_other_settings_are_refused(data, base, tmp_path, capsys):
    assert main(["train", "--recipe", str(base.recipe), "--out", str(tmp_path), "--quiet"]) == 0
    assert "regular" in capsys.readouterr().out
    assert same(weights(base), weights(polygraft.train(base.recipe, out=tmp_path)))
    with pytest.raises(InputError, match="differs in: tags"):
        polygraft.train(base.recipe, out=tmp_path, tags="T-ENC")


def test_a_recipe_reads_the_same_as_people_type_it(tmp_path):
    (typed := tmp_path / "typed.yaml").write_text(
        "data: a.tmx\nlayout: English-centric\n"
        "network: {decoder-layers: 2, heads: }\nphases: [{batch-tokens: 9, temperature: }]"
    )
    recipe = TrainingRecipe(**read_recipe(typed))
    assert (recipe.layout, recipe.network.decoder_layers) == ("english-centric", 2)
    assert recipe.phases[0].model_extra == {"batch_tokens": 9}


def test_volt_chooses_a_size(data, tmp_path):
    pytest.importorskip("ot")
    largest = train(data, tmp_path / "all", vocabulary={"size": 5000}).report.vocabulary
    assert 60 < train(data, tmp_path / "volt", vocabulary={"size": "volt"}).report.vocabulary < largest


def test_evaluate_labels_directions_as_the_lecture_does(data, base, tmp_path):
    spare = [tmp_path / "test.es", tmp_path / "test.it"]
    for file in spare:
        file.write_text(data[3].read_text())
    files = [*(tmp_path / f"test{file.suffix}" for file in data[1:]), *spare]
    for copy, file in zip(files, data[1:], strict=False):
        copy.write_text(file.read_text())
    expected = {"en-de": "regular", "de-fr": "unseen pair", "es-de": "unseen source"}
    expected |= {"de-es": "unseen target", "es-it": "both unseen"}
    found = polygraft.evaluate(base.folder, files, pair=list(expected), only=True, sample=2)
    assert {each.direction: each.exposure for each in found.directions} == expected
    assert set(json.loads(found.model_dump_json())["exposures"]) == set(expected.values())

    found = polygraft.evaluate(base.folder, data, trained="en-de=900,en-fr=50,en-cs=7", sample=2)
    assert [found.resources[size].directions for size in ("high", "medium", "low")] == [1, 1, 1]
    assert {each.direction: each.resource for each in found.directions}["en-cs"] == "low"
    assert not polygraft.evaluate(base.folder, data, trained="en-de=23949,en-cs=23917", sample=1).resources


def test_the_pivot_stands_beside_the_direct_way(data, base, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "polygraft.evaluation.examiner.score", lambda texts, *rest: seen.append(texts) or score(texts, *rest)
    )
    legs = [train(data, tmp_path / pair, pair=pair).folder for pair in ("de-en", "en-fr")]
    lines = data[1].read_text().splitlines()
    for models in (None, legs):
        settings = {"pair": ["de-fr", "de-en"], "only": True, "beside_pivot": "en", "pivot_models": models}
        seen.clear()
        across, into_english = polygraft.evaluate(base.folder, data, **settings).directions
        first, second = map(open_decoder, models or [base.folder] * 2)
        english = first.translate(lines, Direction.parse("de-en"), retry=False)
        assert seen[1] == second.translate(english, Direction.parse("en-fr"), retry=False)
        assert across.pivoted and not into_english.pivoted
