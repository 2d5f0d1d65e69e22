"""Teach a multilingual translation model something new, without forgetting the rest and without growing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from polygraft.core.errors import InputError, PolygraftError

if TYPE_CHECKING:
    from polygraft.api.adapt import adapt
    from polygraft.api.compare import compare
    from polygraft.api.corpus import corpus
    from polygraft.api.demo import demo
    from polygraft.api.evaluate import evaluate
    from polygraft.api.export import export
    from polygraft.api.mine import mine
    from polygraft.api.train import train
    from polygraft.api.translate import translate

__all__ = [
    "InputError",
    "PolygraftError",
    "adapt",
    "compare",
    "corpus",
    "demo",
    "evaluate",
    "export",
    "mine",
    "train",
    "translate",
]


def __getattr__(name: str) -> Any:
    """Import a command on first use, so that `import polygraft` does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'polygraft' has no attribute {name!r}")
    return getattr(import_module(f"polygraft.api.{name}"), name)
