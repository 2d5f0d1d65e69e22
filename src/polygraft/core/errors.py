"""The errors that users are meant to read. Each gives the place, the offending value and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class PolygraftError(Exception):
    """The work could not be finished."""


class InputError(PolygraftError):
    """A file, name or setting has to change before the work can be done."""


def is_out_of_memory(error: BaseException) -> bool:
    """torch and CTranslate2 say so only in the message."""
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(map(str(error).__contains__, signs))
    )


def suggest(written: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices nearest to a misspelt word, with a space before it, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = [by_folded[match] for match in get_close_matches(written.casefold(), by_folded)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        remedy = f"In Polygraft's folder, run: pip install '.[{extra}]'"
        raise InputError(f"{purpose} needs the '{extra}' extra ({error}). {remedy}") from error
