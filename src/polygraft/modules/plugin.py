"""An attachment that is saved, and used beside its unchanged base for the target languages that it learnt."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file

from polygraft.core.languages import Direction, Language
from polygraft.core.recipe import check_format
from polygraft.models.decoding import Decoder, decoder_for, eager_decoder
from polygraft.models.loading import load
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment
from polygraft.modules.kinds import attach

FORMAT = 1


@dataclass(frozen=True)
class Plugin:
    model: Model  # the base, with the module attached
    module: Attachment
    targets: list[Language]

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = json.loads((folder / "plugin.json").read_text(encoding="utf-8"))
        check_format(about["format"], FORMAT, folder)
        model = load(about["base"])
        module = attach(about["kind"], model, about["size"])
        module.load_state_dict(load_file(folder / "plugin.safetensors"))
        model.network.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        return cls(model, module.requires_grad_(False), [Language.parse(target) for target in about["targets"]])

    def save(self, folder: Path, base: str) -> None:
        folder.mkdir(parents=True)
        about = {"format": FORMAT, "base": base, "kind": self.module.kind, "size": self.module.size}
        about["targets"] = [str(target) for target in self.targets]
        (folder / "plugin.json").write_text(json.dumps(about, indent=2), encoding="utf-8")
        save_file(self.module.state_dict(), folder / "plugin.safetensors")

    def serves(self, direction: Direction) -> bool:
        return any(direction.target.matches(target) for target in self.targets)


class PluginDecoder(Decoder):
    def __init__(self, plugin: Plugin, *, exact: bool = True) -> None:
        self.family, self._plugin = plugin.model.family, plugin
        self._with, self._without = eager_decoder(plugin.model), decoder_for(plugin.model.folder, exact=exact)

    def translate(self, texts: Sequence[str], direction: Direction, **options: Any) -> list[str]:
        return (self._with if self._plugin.serves(direction) else self._without).translate(texts, direction, **options)
