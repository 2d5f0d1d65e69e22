"""Whatever a user may name as a model: a hub name, a checkpoint folder, or a run with a model or a plug-in."""

from pathlib import Path

from polygraft.core.errors import InputError
from polygraft.core.languages import Language
from polygraft.models.decoding import Decoder, decoder_for, decoder_of
from polygraft.models.loading import load
from polygraft.models.model import Model
from polygraft.modules.plugin import Plugin, PluginDecoder


def open_decoder(name: str | Path, exact: bool = True) -> Decoder:
    plugin = _plugin_in(name)
    return PluginDecoder(plugin, exact=exact) if plugin else decoder_for(name, exact=exact)


def open_model(name: str | Path) -> Model:
    plugin = _plugin_in(name)
    return plugin.model if plugin else load(name)


def open_blend(name: str | Path, target: Language, other: Language, weight: float, exact: bool) -> Decoder:
    """A decoder whose tag for `target` is that far along the line to the tag for `other` (Johnson et al., 2017)."""
    if not 0 <= weight <= 1:
        raise InputError(f"The weight of a blend is {weight}. Give one from 0 to 1.")
    if _plugin_in(name):
        raise InputError("A plug-in's modules belong to one language, and cannot be blended. Use a stock checkpoint.")
    model = load(name)
    rows = [model.family.tag(language) for language in (target, other)]
    if None in rows:
        missing = (target, other)[rows.index(None)]
        raise InputError(f"This {model.family.name} model has no tag for {missing.name} to blend. Choose one that has.")
    table = model.encoder.embed_tokens.weight
    table[rows[0]] = table[rows[0]].lerp(table[rows[1]], weight)
    return decoder_of(model, exact=exact)


def _plugin_in(name: str | Path) -> Plugin | None:
    folder = Path(name).expanduser() / "plugin"
    return Plugin.load(folder) if folder.is_dir() else None
