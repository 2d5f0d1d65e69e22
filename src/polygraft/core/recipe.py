"""The settings of a run, as `recipe.yaml` holds them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveFloat, ValidationError

from polygraft.core.errors import InputError, suggest

RECIPE_FORMAT = 1
FILE_SETTINGS = ("data", "dev", "test", "old", "rehearse", "glossary")
MACHINE_SETTINGS = ("memory", "shard", "share")  # a resumed run may change them
Settings = TypeVar("Settings", bound=BaseModel)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | os.PathLike) else value


Names = Annotated[list[str], BeforeValidator(_listed)]
Files = Annotated[list[Path], BeforeValidator(_listed)]


class Recipe(BaseModel):
    """Each setting is the option of `polygraft adapt` with the same name."""

    model_config = ConfigDict(extra="forbid")

    format: int = RECIPE_FORMAT
    model: Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]
    data: Files = Field(min_length=1)
    pair: Names = Field(min_length=1)
    both_ways: bool = False
    clean: bool = True
    dev: Files = []
    test: Files = []
    old: Files = []
    rehearse: Files = []
    glossary: Files = []
    add_language: Names = []
    grow_vocabulary: bool | None = None  # None: as the method prefers
    keep: Names = []
    zero_shot: Names = []
    budget: float = Field(0.5, ge=0, le=100)
    seed: NonNegativeInt = 0
    precision: Literal["fp32", "bf16", "fp16"] | None = None
    fast: bool = True
    memory: PositiveFloat | None = None  # GiB
    shard: bool | None = None
    share: Path | None = None  # a folder in which runs on one base keep its translations for each other
    method: str = "graft"
    options: dict[str, Any] = {}

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def read_recipe(path: Path) -> dict[str, Any]:
    """The settings in a recipe file, which may be only some of them. Its paths are relative to its own folder."""
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the recipe {path}: {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not a recipe. Write one setting a line, such as 'pair: de-fr'.")
    check_format(settings.get("format", RECIPE_FORMAT), RECIPE_FORMAT, path)
    settings = {str(key).replace("-", "_"): value for key, value in settings.items() if value is not None}
    for key in set(FILE_SETTINGS).intersection(settings):
        if isinstance(files := _listed(settings[key]), list):
            settings[key] = [path.parent / Path(str(file)).expanduser() for file in files]
    if "model" in settings and (path.parent / str(settings["model"])).is_dir():
        settings["model"] = path.parent / str(settings["model"])
    if str(settings.get("method")).endswith(".py"):
        settings["method"] = str(path.parent / settings["method"])
    return settings


def check_format(found: object, newest: int, path: Path) -> None:
    if isinstance(found, int) and found > newest:
        raise InputError(f"{path} has format {found}, from a newer Polygraft that this one cannot read. Upgrade.")


def validated(kind: type[Settings], values: Mapping[str, object], place: str) -> Settings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError(" ".join(_complaint(kind, flaw, place) for flaw in error.errors())) from None


def _complaint(kind: type[BaseModel], flaw: Any, place: str) -> str:
    key = str(flaw["loc"][0])
    if flaw["type"] == "extra_forbidden":
        remedy = suggest(key, kind.model_fields) or f" There are: {', '.join(kind.model_fields)}."
        return f"There is no '{key}' in {place}.{remedy}"
    if flaw["type"] == "missing":
        return f"'{key}' is missing from {place}. Give --{key}, or put it in a recipe."
    return f"'{key}' in {place} cannot be {flaw['input']!r}. {flaw['msg']}."


class _Loader(yaml.SafeLoader):
    """Leaves booleans as text, for the settings to interpret: to YAML, Norwegian's `no` is false."""


_Loader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: node.value)
