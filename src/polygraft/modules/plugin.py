"""An attachment that is saved, and used for the target languages that it learnt. Its base serves all the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from safetensors.torch import load_file, save_file

from polygraft import team
from polygraft.core.languages import Direction, Language
from polygraft.core.recipe import read_stored
from polygraft.models.decoding import Decoder, decoder_for, eager_decoder
from polygraft.models.loading import load
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment
from polygraft.modules.kinds import attach

FORMAT = 2
OWN_WEIGHTS = "model"


class About(BaseModel):
    """`plugin.json`. Format 1 has neither `settings` nor `joint`."""

    format: int = FORMAT
    base: str | None  # None: it was trained from nothing
    kind: str
    size: int | None
    targets: list[str]
    settings: dict[str, Any] = {}
    joint: bool = False


@dataclass(frozen=True)
class Plugin:
    model: Model  # with the module attached
    module: Attachment
    targets: list[Language]
    base: str | None
    joint: bool = False  # whether the model's own weights were trained too, and are saved with the module

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = read_stored(folder / "plugin.json", About, FORMAT)
        model = load(folder / OWN_WEIGHTS if about.joint or not about.base else about.base)
        module = attach(about.kind, model, about.size, **about.settings)
        module.load_state_dict(load_file(folder / "plugin.safetensors"))
        return cls(model, module.requires_grad_(False), [*map(Language.parse, about.targets)], about.base, about.joint)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        module, targets = self.module, list(map(str, self.targets))
        about = About(
            base=self.base,
            kind=module.kind,
            size=module.size,
            targets=targets,
            settings=module.settings,
            joint=self.joint,
        )
        (folder / "plugin.json").write_text(about.model_dump_json(indent=2), encoding="utf-8")
        save_file(self.module.state_dict(), folder / "plugin.safetensors")
        if self.joint or not self.base:
            self.model.save(folder / OWN_WEIGHTS, without_attachment=True)

    def serves(self, direction: Direction) -> bool:
        return any(map(direction.target.matches, self.targets)) and self.module.serves(direction)


class PluginDecoder(Decoder):
    def __init__(self, plugin: Plugin, *, exact: bool = True) -> None:
        plugin.model.network.to(team.join())
        self.family, self._plugin, self._with = plugin.model.family, plugin, eager_decoder(plugin.model)
        self._without = decoder_for(plugin.base, exact=exact) if plugin.base else self._with

    def translate(self, texts: Sequence[str], direction: Direction, **options: Any) -> list[str]:
        return (self._with if self._plugin.serves(direction) else self._without).translate(texts, direction, **options)
