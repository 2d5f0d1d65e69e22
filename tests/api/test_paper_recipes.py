"""Each recipe of the paper's runs, on a small random model of its class."""

import shutil
from pathlib import Path

import pytest
import transformers
from bitexts import sentences
from tiny import BART_SHAPE

import polygraft
from polygraft.api.comparison.study import Study
from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.core.recipe import read_recipe
from polygraft.models.loading import load_family

FOLDER = Path(__file__).parents[2] / "recipes" / "paper"
STAND_INS = {"deu_Latn": "de", "eng_Latn": "en", "zho_Hans": "fr"}


@pytest.fixture(scope="module")
def small(checkpoints, tmp_path_factory):
    """By the first part of a recipe's name. M2M-100 has its real tokenizer if that is at hand."""
    found = {"mbart50": checkpoints["mbart50"], "m2m100": checkpoints["m2m100"], "nllb": checkpoints["nllb200"]}
    if (real := FOLDER.parents[2] / "shared/tokenizers/m2m100").is_dir():
        found["m2m100"] = folder = tmp_path_factory.mktemp("m2m100")
        for file in real.iterdir():
            shutil.copyfile(file, folder / file.name)
        config = transformers.AutoConfig.from_pretrained(folder, **BART_SHAPE)
        transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return found


@pytest.mark.usefixtures("fluent_base")
@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.yaml")), ids=lambda file: file.stem)
def test_a_recipe_runs(file, small, tmp_path, monkeypatch):
    def in_this_process(recipe, run):
        polygraft.adapt(out=run.folder, **recipe.model_dump())

    monkeypatch.setattr("polygraft.api.compare.launch", in_this_process)
    model, stored = small[file.stem.split("-")[0]], read_recipe(file)
    family, languages = load_family(model), (FOLDER / "languages.txt").read_text().split()
    others = {Language.parse(name) for name in languages} - {ENGLISH}
    assert len(others) == 49 and all(family.supports(Direction(language, ENGLISH)) for language in others)
    assert "NOT REPRODUCED" in file.read_text()
    entries = Study(methods=stored["methods"], sweep=stored.get("sweep", [])).entries(stored["options"])
    assert "lcca" in [entry.label for entry in entries]

    (tmp_path / "flores").mkdir()
    for name, words in STAND_INS.items():
        (tmp_path / "flores" / f"{name}.devtest").write_text("\n".join(sentences(words, 4, seed=1)))
    for name, words in (("de", "de"), ("zh", "fr")):
        (tmp_path / f"ccmatrix.{name}").write_text("\n".join(sentences(words, 20)))
    quick = {"steps": 2, "batch_tokens": 100, "fisher_sentences": 2}
    few = {"methods": "lcca", "sweep": [], "seeds": 0, "keep": "de-en", "budget": 100, "clean": False}
    recipe = shutil.copy(file, tmp_path)
    comparison = polygraft.compare(model, recipe=recipe, out=tmp_path / "out", options=quick, **few)
    assert comparison.directions == [stored["pair"]]
    assert set(comparison.systems[-1].means) == {"kept", "supervised", "zero-shot", "average"}
