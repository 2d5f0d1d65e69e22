"""The methods by name, and those in users' own files."""

import runpy
from collections.abc import Mapping
from inspect import isabstract
from pathlib import Path

from polygraft.core.errors import InputError, suggest
from polygraft.core.recipe import validated
from polygraft.methods.base import Method
from polygraft.methods.ewc import Ewc
from polygraft.methods.finetune import Finetune
from polygraft.methods.graft import Graft
from polygraft.methods.isolated import Adapter, Lora, Prefix
from polygraft.methods.lass import Lass
from polygraft.methods.lcca import Lcca
from polygraft.methods.lfr import LfrCm, LfrOm
from polygraft.methods.mixed import MixedFinetune
from polygraft.methods.multilingual import Multilingual
from polygraft.methods.robt import Robt
from polygraft.methods.scratch import Scratch
from polygraft.methods.sixt import Sixt
from polygraft.methods.specific import Ciat, LanguageAware, Sde, SerialAdapter, SparseLayer

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        *(Graft, Lcca, Finetune, MixedFinetune, Scratch, Sixt, Ewc, LfrCm, LfrOm, Lora, Prefix, Adapter),
        *(Multilingual, LanguageAware, Robt, SerialAdapter, Ciat, Lass, SparseLayer, Sde),
    )
}
OWN = "users_method"  # the module name that a user's file runs under


def method_named(name: str, options: Mapping[str, object]) -> Method:
    """`name` may be the path of a Python file that defines one method."""
    kind = _defined_in(Path(name)) if name.endswith(".py") else METHODS.get(name.lower())
    if kind is None:
        raise InputError(f"There is no method '{name}'.{suggest(name, METHODS)} The methods are {', '.join(METHODS)}.")
    return validated(kind, options, f"the options of {name}")


def _defined_in(path: Path) -> type[Method]:
    if not path.is_file():
        raise InputError(f"There is no file '{path}' to read a method from. Check the path.")
    classes = (each for each in runpy.run_path(str(path), run_name=OWN).values() if isinstance(each, type))
    found = [each for each in classes if issubclass(each, Method) and each.__module__ == OWN and not isabstract(each)]
    if len(found) != 1:
        raise InputError(f"'{path}' defines {len(found)} methods. It needs one subclass of Method, with `stages`.")
    return found[0]
