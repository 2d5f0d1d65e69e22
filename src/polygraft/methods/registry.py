"""The methods by name."""

from collections.abc import Mapping

from polygraft.core.errors import InputError, suggest
from polygraft.core.recipe import validated
from polygraft.methods.base import Method
from polygraft.methods.finetune import Finetune
from polygraft.methods.graft import Graft
from polygraft.methods.lcca import Lcca

METHODS: dict[str, type[Method]] = {method.name: method for method in (Graft, Lcca, Finetune)}


def method_named(name: str, options: Mapping[str, object]) -> Method:
    if name.lower() not in METHODS:
        raise InputError(f"There is no method '{name}'.{suggest(name, METHODS)} The methods are {', '.join(METHODS)}.")
    return validated(METHODS[name.lower()], options, f"the options of {name}")
