"""From a recipe file and a caller's arguments to one recipe that works from any folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polygraft.core.files import cache
from polygraft.core.recipe import FILE_SETTINGS, Recipe, read_recipe, validated
from polygraft.data.reading import Data, read_all
from polygraft.data.writing import write_pairs


def stored_in(file: str | Path | None) -> dict[str, Any]:
    return read_recipe(Path(file).expanduser()) if file else {}


def gather(file: str | Path | None, arguments: Mapping[str, Any], stored: dict[str, Any]) -> Recipe:
    """`stored` is what the file says."""
    given = {key: value for key, value in arguments.items() if value is not None}
    given |= {key: _as_files(given[key]) for key in FILE_SETTINGS if key in given}
    if isinstance(stored.get("options"), dict) and given.get("method", stored.get("method")) == stored.get("method"):
        given["options"] = stored["options"] | given.get("options", {})
    elif stored.get("method"):  # another method's options do not carry over
        stored.pop("options", None)
    recipe = validated(Recipe, stored | given, f"the settings{f' of {file}' if file else ''}")
    absolute: dict[str, Any] = {key: [_absolute(path) for path in getattr(recipe, key)] for key in FILE_SETTINGS}
    if _absolute(Path(recipe.model)).exists():
        absolute["model"] = str(_absolute(Path(recipe.model)))
    if recipe.method.endswith(".py"):
        absolute["method"] = str(_absolute(Path(recipe.method)))
    return recipe.model_copy(update=absolute)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 - a link's own name may say its language


def _as_files(data: Data) -> Any:
    """A dataset in memory is written to the cache, where the run's recipe can name it."""
    if isinstance(data, str | os.PathLike):
        return [data]
    if isinstance(data, list | tuple) and all(isinstance(each, str | os.PathLike) for each in data):
        return list(data)
    files = {}
    for direction, bitext in read_all(data).items():
        if direction.reversed() not in files:
            files[direction] = cache("datasets") / f"{bitext.fingerprint}.jsonl"
            write_pairs(files[direction], bitext)
    return list(files.values())
