"""Which runs a comparison is made of."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

from polygraft.core.errors import InputError
from polygraft.core.recipe import Names
from polygraft.methods.registry import method_named


def _split(names: list[str]) -> list[str]:
    return list(dict.fromkeys(part.strip() for name in names for part in name.split(",") if part.strip()))


def _numbers(seeds: object) -> object:
    return _split([str(seed) for seed in (seeds if isinstance(seeds, list | tuple | range) else [seeds])])


@dataclass(frozen=True)
class Entry:
    """A method with its options, written as `lcca:learner=serial:contrastive=0`."""

    label: str
    method: str
    options: dict[str, Any]
    sweep: str | None = None

    @classmethod
    def parse(cls, written: str, common: dict[str, Any], sweep: str | None = None) -> "Entry":
        method, *settings = re.split(r":(?=[\w-]+=)", written)
        own = {name.replace("-", "_"): value for name, _, value in (each.partition("=") for each in settings)}
        known = type(method_named(method, {})).model_fields
        options = {name: value for name, value in common.items() if name in known} | own
        method_named(method, options).check()
        is_file = method.endswith(".py")
        label = ":".join([Path(method).stem if is_file else method.lower(), *settings])
        return cls(label, str(Path(method).resolve()) if is_file else method, options, sweep)

    def folder(self, seed: int, seeds: list[int]) -> str:
        return re.sub(r"[^\w.=-]", "+", self.label) + f"-seed{seed}" * (seed != seeds[0])


class Study(BaseModel):
    """The settings that `compare` has beside those of `adapt`."""

    model_config = ConfigDict(extra="forbid")

    methods: Annotated[Names, AfterValidator(_split)] = []
    sweep: Names = []  # as `lcca:penalty=0.1,1,10`
    seeds: Annotated[list[NonNegativeInt], BeforeValidator(_numbers)] = Field([0], min_length=1)
    sample: PositiveInt | None = None  # sentences of each direction outside the main table

    def entries(self, common: dict[str, Any]) -> list[Entry]:
        """Each of the `common` options goes to the methods that have it."""
        found = [Entry.parse(written, common) for written in self.methods]
        for written in self.sweep:
            stem, equals, values = written.rpartition("=")
            if not (equals and ":" in stem and values):
                raise InputError(f"Cannot sweep '{written}'. Write it as lcca:penalty=0.1,1,10.")
            found += [Entry.parse(f"{stem}={value}", common, stem) for value in _split([values])]
        if not found:
            raise InputError("There is nothing to compare. Give --methods, such as graft,lcca,finetune.")
        found = list({(entry.label, entry.method): entry for entry in found}.values())
        if clashing := [name for name, count in Counter(each.folder(0, [0]) for each in found).items() if count > 1]:
            raise InputError(f"Two methods would share the folder '{clashing[0]}'. Rename the file of one.")
        if unused := [name for name in common if all(name not in entry.options for entry in found)]:
            method_named(found[0].method, {unused[0]: None})  # says what it has instead
        return found
