"""A loaded checkpoint, behind the few operations that are the same for every family."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from polygraft.core.errors import PolygraftError
from polygraft.core.languages import Direction
from polygraft.models.checkpoint import stored_tensors, write_files
from polygraft.models.families import Family
from polygraft.models.families.base import STACKS


class Model:
    def __init__(self, network: Any, family: Family, name: str, folder: Path) -> None:
        self.network, self.family, self.name, self.folder = network, family, name, folder
        self.licence = family.licence
        self._stock_names = set(network.state_dict())
        self.router: Callable[[Direction | None], None] | None = None  # set by modules that depend on the direction

    def route(self, direction: Direction | None) -> None:
        """Say in which direction the next batches translate."""
        if self.router:
            self.router(direction)

    @property
    def encoder(self) -> Any:
        return self.network.get_encoder()

    @property
    def decoder(self) -> Any:
        return self.network.get_decoder()

    def layers(self, upper: int | None = None) -> list[Any]:
        """Those of both stacks, or only the upper few of each."""
        return [layer for stack in STACKS for layer in self.family.layers(self.network, stack)[-(upper or 0) :]]

    def copied_to(self, device: torch.device, dtype: torch.dtype | None = None) -> "Model":
        """A copy of the network whose weights go straight to that device."""
        weights = {
            id(each): nn.Parameter(each.to(device, dtype, copy=True), False) for each in self.network.parameters()
        }
        return Model(copy.deepcopy(self.network, weights).to(device, dtype), self.family, self.name, self.folder)

    def attend_eagerly(self) -> None:
        for part in (self.network, self.encoder, self.decoder):
            part.set_attn_implementation("eager")

    def encode(self, source_ids: Tensor, source_mask: Tensor) -> Tensor:
        """[batch, source] to [batch, source, width]."""
        return self.encoder(input_ids=source_ids, attention_mask=source_mask).last_hidden_state

    def decode(self, decoder_ids: Tensor, states: Tensor, source_mask: Tensor) -> Tensor:
        """[batch, target] to [batch, target, width], such that `hidden @ head_weight.T + head_bias` are the logits."""
        hidden = self.decoder(
            input_ids=decoder_ids, encoder_hidden_states=states, encoder_attention_mask=source_mask, use_cache=False
        ).last_hidden_state
        return hidden if self.family.output_scale == 1 else hidden * self.family.output_scale

    @property
    def head_weight(self) -> nn.Parameter:
        return self.network.lm_head.weight

    @property
    def width(self) -> int:
        return self.head_weight.shape[1]

    @property
    def head_bias(self) -> Tensor | None:
        bias = getattr(self.network, "final_logits_bias", None)
        return None if bias is None else bias[0]

    def embeddings(self) -> list[nn.Parameter]:
        """The distinct tables with a row per token. A separate head is the last."""
        tables = (self.encoder.embed_tokens.weight, self.decoder.embed_tokens.weight, self.head_weight)
        return list({id(table): table for table in tables}.values())

    def positions(self) -> list[Any]:
        """The learnt tables that have a row per position or distance."""
        tables = (module.weight for module in self.network.modules() if isinstance(module, nn.Embedding))
        return [table for table in tables if all(table is not other for other in self.embeddings())]

    @property
    def frozen_rows(self) -> list[int]:
        """Rows of those tables that training must leave as they are."""
        return self.family.frozen_rows

    def fixed_parameters(self) -> list[nn.Parameter]:
        """Parameters that must never be trained."""
        return self.family.fixed_parameters(self.network)

    def adopt(self, family: Family) -> None:
        """Take on a grown vocabulary, once the tables have its size."""
        self.family = family
        vars(self.network.config).update(copy.deepcopy(vars(family.config)))
        family.prepare(self.network)

    def require_stock(self) -> None:
        """Refuse a network with attachments, which stock transformers and CTranslate2 would silently drop."""
        if foreign := sorted(self._stock_names.symmetric_difference(self.network.state_dict())):
            raise PolygraftError(f"'{foreign[0]}' differs from a stock {self.family.name} model. Fold or detach it.")

    def save(self, folder: Path, *, without_attachment: bool = False) -> None:
        """Write a stock checkpoint with its tokenizer, in the precision of the one that was loaded."""
        if not without_attachment:
            self.require_stock()
        tensors = self._tensors_to_save()
        config = copy.deepcopy(self.network.config)
        config.dtype = max(tensors.values(), key=Tensor.numel).dtype
        config.architectures = [type(self.network).__name__]
        folder.mkdir(parents=True, exist_ok=True)
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
        config.to_json_file(folder / "config.json")
        self.network.generation_config.to_json_file(folder / "generation_config.json")
        write_files(folder, self.family.files)

    def _tensors_to_save(self) -> dict[str, Tensor]:
        """Each tensor once, under the first of its names."""
        stored, state = stored_tensors(self.folder), self.network.state_dict(keep_vars=True)
        usual = max(stored.values(), key=Tensor.numel).dtype if stored else self.head_weight.dtype
        names: dict[int, list[str]] = {}
        for name, tensor in state.items():
            if name in self._stock_names:
                names.setdefault(id(tensor), []).append(name)
        for parameter in self.fixed_parameters():
            del names[id(parameter)]
        tensors = {}
        for aliases in names.values():
            original = next((stored[name] for name in aliases if name in stored), None)
            current = state[aliases[0]].detach().cpu()
            saved = current.to(usual) if original is None else _in_precision_of(original, current)
            if not saved.isfinite().all():
                raise PolygraftError(
                    f"'{aliases[0]}' holds values that are not finite in {saved.dtype}, so the model was not saved. "
                    "Train again with a lower learning rate or in float32."
                )
            tensors[aliases[0]] = saved.contiguous()
        return tensors


def _in_precision_of(original: Tensor, current: Tensor) -> Tensor:
    """`current` in the stored type. Values that only loading has rounded get their stored bits back."""
    if current.dtype in (original.dtype, torch.float32):
        return current.to(original.dtype)
    saved = current.to(original.dtype, copy=True)
    before_growth = tuple(slice(size) for size in original.shape)
    untouched = current[before_growth] == original.to(current.dtype)
    saved[before_growth] = torch.where(untouched, original, saved[before_growth])
    return saved
