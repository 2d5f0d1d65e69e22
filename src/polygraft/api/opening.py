"""Whatever a user may name as a model: a hub name, a checkpoint folder, or a run with a model or a plug-in."""

from pathlib import Path

from polygraft.models.decoding import Decoder, decoder_for
from polygraft.models.loading import load
from polygraft.models.model import Model
from polygraft.modules.plugin import Plugin, PluginDecoder


def open_decoder(name: str | Path, exact: bool = True) -> Decoder:
    plugin = _plugin_in(name)
    return PluginDecoder(plugin, exact=exact) if plugin else decoder_for(name, exact=exact)


def open_model(name: str | Path) -> Model:
    plugin = _plugin_in(name)
    return plugin.model if plugin else load(name)


def _plugin_in(name: str | Path) -> Plugin | None:
    folder = Path(name).expanduser() / "plugin"
    return Plugin.load(folder) if folder.is_dir() else None
