"""From a recipe file and a caller's arguments to one recipe that works from any folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from polygraft.core.files import cache
from polygraft.core.recipe import FILE_SETTINGS, RunSettings, read_recipe, validated
from polygraft.data.reading import Data, read_all
from polygraft.data.writing import write_pairs

Kind = TypeVar("Kind", bound=RunSettings)


@dataclass(frozen=True)
class Settings:
    """A file's settings, with the caller's over them."""

    values: dict[str, Any]
    place: str  # for messages

    @classmethod
    def gather(cls, file: str | Path | None, arguments: Mapping[str, Any]) -> Self:
        stored = read_recipe(Path(file).expanduser()) if file else {}
        given = {key: value for key, value in arguments.items() if value is not None}
        given |= {key: _as_files(given[key]) for key in FILE_SETTINGS if key in given}
        if stored.get("method") and given.get("method", stored["method"]) != stored["method"]:
            stored.pop("options", None)  # another method's do not carry over
        sections = [key for key in given if all(isinstance(each.get(key), dict) for each in (stored, given))]
        merged = {key: stored[key] | given[key] for key in sections}
        return cls(stored | given | merged, f"the settings{f' of {file}' if file else ''}")

    def recipe(self, kind: type[Kind]) -> Kind:
        recipe = validated(kind, self.values, self.place)
        own = dict(recipe)
        absolute: dict[str, Any] = {key: list(map(_absolute, own[key])) for key in FILE_SETTINGS if key in own}
        if own["model"] and _absolute(Path(own["model"])).exists():
            absolute["model"] = str(_absolute(Path(own["model"])))
        if own.get("method", "").endswith(".py"):
            absolute["method"] = str(_absolute(Path(own["method"])))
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
