"""Attachments with a part for each direction or language, of which a batch uses one."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

from torch import nn

from polygraft.core.languages import Direction, Language
from polygraft.core.languages import directions as parsed
from polygraft.models.model import Model
from polygraft.modules.attachment import Attachment

Per = Literal["direction", "source", "target"]


class Routed(Attachment):
    """A direction that has no part goes through the network as if nothing were attached."""

    per: ClassVar[Per] = "direction"

    def __init__(self, model: Model, size: int | None = None, *, directions: list[str], **settings: Any) -> None:
        super().__init__(model, size)
        self.settings = {"directions": directions, **settings}
        self.directions = parsed(directions)
        self.keys = list(dict.fromkeys(map(self._key, self.directions)))
        self.slot: int | None = None
        self.parts = nn.ModuleList(self.build(model) for _ in range(self.count()))
        model.router = self.route
        self.join(model)

    def build(self, model: Model) -> nn.Module:
        """One part."""
        raise NotImplementedError

    def join(self, model: Model) -> None:
        """Hook into the network, with `after`."""
        raise NotImplementedError

    def count(self) -> int:
        return len(self.keys)

    def slot_of(self, direction: Direction) -> int | None:
        wanted = self._key(direction)
        if wanted in self.keys:
            return self.keys.index(wanted)
        return next((slot for slot, key in enumerate(self.keys) if all(map(Language.matches, key, wanted))), None)

    def serves(self, direction: Direction) -> bool:
        return self.slot_of(direction) is not None

    def route(self, direction: Direction | None) -> None:
        self.slot = None if direction is None else self.slot_of(direction)

    def after(self, module: nn.Module, change: Callable[[Any, tuple[Any, ...], dict[str, Any], Any], Any]) -> None:
        """Replace the module's output by `change(part, arguments, keywords, output)`, whenever a part is in use."""

        def hook(_module: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any], output: Any) -> Any:
            return output if self.slot is None else change(self.parts[self.slot], arguments, keywords, output)

        self.hooks.append(module.register_forward_hook(hook, with_kwargs=True))

    def detach(self, model: Model) -> None:
        super().detach(model)
        model.router = None

    def _key(self, direction: Direction) -> tuple[Language, ...]:
        return direction if self.per == "direction" else (getattr(direction, self.per),)
