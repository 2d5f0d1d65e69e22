"""The settings of a run, as `recipe.yaml` holds them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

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
ModelName = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]


class RunSettings(BaseModel):
    """What the recipes of `adapt` and `train` share."""

    model_config = ConfigDict(extra="forbid")

    format: int = RECIPE_FORMAT
    data: Files = Field(min_length=1)
    pair: Names = []
    both_ways: bool = False
    clean: bool = True
    dev: Files = []
    test: Files = []
    seed: NonNegativeInt = 0
    precision: Literal["fp32", "bf16", "fp16"] | None = None
    fast: bool = True
    memory: PositiveFloat | None = None  # GiB
    shard: bool | None = None

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


class Recipe(RunSettings):
    """Each setting is the option of `polygraft adapt` with the same name."""

    pair: Names = Field(min_length=1)
    model: ModelName
    old: Files = []
    rehearse: Files = []
    glossary: Files = []
    add_language: Names = []
    grow_vocabulary: bool | None = None  # None: as the method prefers
    keep: Names = []
    zero_shot: Names = []
    budget: float = Field(0.5, ge=0, le=100)
    share: Path | None = None  # a folder in which runs on one base keep its translations for each other
    method: str = "graft"
    options: dict[str, Any] = {}


def read_recipe(path: Path) -> dict[str, Any]:
    """The settings in a recipe file, which may be only some of them. Its paths are relative to its own folder."""
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the recipe {path}: {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not a recipe. Write one setting a line, such as 'pair: de-fr'.")
    check_format(settings.get("format", RECIPE_FORMAT), RECIPE_FORMAT, path)
    settings = _tidied(settings)
    for key in set(FILE_SETTINGS).intersection(settings):
        if isinstance(files := _listed(settings[key]), list):
            settings[key] = [path.parent / Path(str(file)).expanduser() for file in files]
    if "model" in settings and (path.parent / str(settings["model"])).is_dir():
        settings["model"] = path.parent / str(settings["model"])
    if str(settings.get("method")).endswith(".py"):
        settings["method"] = str(path.parent / settings["method"])
    return settings


def _tidied(value: Any) -> Any:
    """At any depth, `both-ways` is `both_ways`, and a key with no value has its default."""
    if isinstance(value, dict):
        return {str(key).replace("-", "_"): _tidied(own) for key, own in value.items() if own is not None}
    return list(map(_tidied, value)) if isinstance(value, list) else value


def read_stored(path: Path, kind: type[Settings], newest: int) -> Settings:
    """A JSON file that Polygraft wrote, in any format up to `newest`."""
    try:
        stored = json.loads(path.read_bytes())
        check_format(stored.get("format"), newest, path)
        return kind.model_validate(stored)
    except (OSError, ValueError, AttributeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is missing or damaged ({reason}). Restore it from a copy, or run again.") from error


def check_format(found: object, newest: int, path: Path) -> None:
    if isinstance(found, int) and found > newest:
        raise InputError(f"{path} has format {found}, from a newer Polygraft that this one cannot read. Upgrade.")


def validated(kind: type[Settings], values: Mapping[str, object], place: str) -> Settings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError(" ".join(_complaint(kind, flaw, place) for flaw in error.errors())) from None


def _complaint(kind: type[BaseModel], flaw: Any, place: str) -> str:
    key, *inner = [str(part) for part in flaw["loc"] if not isinstance(part, int)]
    if inner and (section := _section(kind, key)):
        return _complaint(section, flaw | {"loc": inner}, f"'{key}' in {place}")
    if flaw["type"] == "extra_forbidden":
        remedy = suggest(key, kind.model_fields) or f" There are: {', '.join(kind.model_fields)}."
        return f"There is no '{key}' in {place}.{remedy}"
    if flaw["type"] == "missing":
        return f"'{key}' is missing from {place}. Put it in a recipe, or give --{key} if the command has it."
    return f"'{key}' in {place} cannot be {flaw['input']!r}. {flaw['msg']}."


def _section(kind: type[BaseModel], key: str) -> type[BaseModel] | None:
    """The layout of a setting that has settings of its own."""
    annotation = kind.model_fields[key].annotation if key in kind.model_fields else None
    options = (each for each in (annotation, *get_args(annotation)) if isinstance(each, type))
    return next((each for each in options if issubclass(each, BaseModel)), None)


class _Loader(yaml.SafeLoader):
    """Leaves booleans as text, for the settings to interpret: to YAML, Norwegian's `no` is false."""


_Loader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: node.value)
