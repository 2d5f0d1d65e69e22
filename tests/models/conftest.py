import json
import shutil
from pathlib import Path

import pytest

from polygraft.models.loading import load, load_family


@pytest.fixture
def model(checkpoint):
    return load(checkpoint)


@pytest.fixture(scope="session")
def family(checkpoint):
    return load_family(checkpoint)


@pytest.fixture
def altered(checkpoints, tmp_path):
    """Copy a tiny checkpoint, changing some settings: `altered("nllb", config={"dropout": 0})`."""

    def alter(name: str, **changes: dict) -> Path:
        folder = shutil.copytree(checkpoints[name], tmp_path / f"altered-{name}")
        for stem, settings in changes.items():
            file = folder / f"{stem}.json"
            file.write_text(json.dumps(json.loads(file.read_text()) | settings))
        return folder

    return alter


@pytest.fixture
def bilingual_marian(altered):
    """German to French, with no tags."""
    folder = altered("marian", tokenizer_config={"source_lang": "de", "target_lang": "fr"})
    (folder / "vocab.json").write_text((folder / "vocab.json").read_text().replace('">>', '"unused'))
    return folder
