"""A decoder for whatever a user may name as a model."""

from pathlib import Path

from polygraft.models.decoding import Decoder, decoder_for
from polygraft.modules.plugin import Plugin, PluginDecoder


def open_decoder(name: str | Path, exact: bool = True) -> Decoder:
    """`name` is a hub name, a checkpoint folder, or a run that holds a model or a plug-in."""
    plugin = Path(name).expanduser() / "plugin"
    return PluginDecoder(Plugin.load(plugin), exact=exact) if plugin.is_dir() else decoder_for(name, exact=exact)
