"""Give new tokens their rows in the embedding and the head.

Every new row of the head is a weighted mean of old rows, so its logit is the same mean of old logits. It cannot be
the highest, and the grown model's greedy output is the base's until training changes it.
"""

import unicodedata
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from polygraft.core.languages import Direction, Language
from polygraft.models.engines import padded
from polygraft.models.families import Family
from polygraft.models.model import Model

CHARACTER_SHARE, TAG_SHARE = 0.4, 0.9  # of the related row; the rest is the mean of all rows
# Three random rows tell new characters apart. In the head they may take no more than the 0.6 that is left.
STRANGERS, HEAD_SPREAD, INPUT_SPREAD = 3, 0.2, 0.5
SHORTLISTS = ((2, 6), (24, 1))  # sentences scored, languages kept
SCORED_TOKENS = 16


@dataclass(frozen=True)
class Origin:
    """What a new row is made from."""

    relatives: list[str]  # tokens, either old or made earlier
    share: float = 1.0
    strangers: list[int] = field(default_factory=list)


def character_origins(characters: list[str], family: Family) -> dict[str, Origin]:
    """Each starts near a look-alike, or else near the `<unk>` that stood in for it."""
    ordinary = torch.tensor([index for index in range(len(family.tokens)) if index not in family.control])
    draws = torch.randint(len(ordinary), (len(characters), STRANGERS), generator=torch.Generator().manual_seed(0))
    return {
        character: Origin([_look_alike(character, family)], CHARACTER_SHARE, strangers)
        for character, strangers in zip(characters, ordinary[draws].tolist(), strict=True)
    }


def tag_origin(model: Model, language: Language, texts: list[str]) -> Origin:
    """Start from the tag of the same language or script under which the model finds the text most likely."""
    family = model.family
    tagged = list(family.tagged.values())
    same_script = [other for other in tagged if other.script == language.script]
    candidates = [other for other in same_script if other.code == language.code] or same_script or tagged
    for sentences, kept in SHORTLISTS:
        if len(candidates) > kept:
            sample = texts[:: max(1, len(texts) // sentences)][:sentences]
            candidates = sorted(candidates, key=lambda other: _surprise(model, other, sample))[:kept]
    tags = [family.tokens[tag] for other in candidates if (tag := family.tag(other)) is not None]
    return Origin(tags or [family.tokens[family.unk]], TAG_SHARE)


@torch.no_grad()
def grow(model: Model, grown: Family, origins: dict[str, Origin]) -> None:
    """Bring the network to the vocabulary of `grown`. Each table stays the same parameter, and tied as it was."""
    network = model.network
    for table in model.embeddings():
        spread = HEAD_SPREAD if table is model.head_weight else INPUT_SPREAD
        table.data = _grown(table.data, model.family, grown, origins, spread)
    if model.head_bias is not None:
        network.final_logits_bias = _grown(model.head_bias, model.family, grown, origins, HEAD_SPREAD)[None]
    for module in network.modules():
        if isinstance(module, nn.Embedding) and any(module.weight is table for table in model.embeddings()):
            module.num_embeddings = len(grown.tokens)
            module.padding_idx = None if module.padding_idx is None else grown.pad
    network.lm_head.out_features = len(grown.tokens)


def _grown(table: Tensor, base: Family, grown: Family, origins: dict[str, Origin], spread: float) -> Tensor:
    centre = table.mean(0, dtype=torch.float32)
    rows = torch.cat([table, table.new_zeros(len(grown.tokens) - len(table), *table.shape[1:])])
    rows[grown.pad] = table[base.pad]
    for token, origin in origins.items():
        related = rows[[grown.ids[relative] for relative in origin.relatives]].float().mean(0)
        noise = (table[origin.strangers].float() - centre).sum(0)
        rows[grown.ids[token]] = torch.lerp(centre, related, origin.share) + spread * noise
    return rows


def _look_alike(character: str, family: Family) -> str:
    plain = unicodedata.normalize("NFKD", character)[0]
    relatives = (character.swapcase(), plain, plain.swapcase())
    return next((other for other in relatives if other in family.ids), family.tokens[family.unk])


@torch.no_grad()
def _surprise(model: Model, language: Language, texts: list[str]) -> float:
    """The cross-entropy of the texts' beginnings as translations of nothing into `language`."""
    family, device = model.family, model.network.device
    direction = Direction(next(iter(family.sources), language), language)
    sources = torch.tensor(family.encode_sources([""] * len(texts), direction), device=device)
    labels = padded([ids[:SCORED_TOKENS] for ids in family.encode_targets(texts, direction)], family.pad).to(device)
    inputs = nn.functional.pad(labels[:, :-1], (1, 0), value=family.start)
    mask, forced = torch.ones_like(sources), len(family.prefix(direction))
    hidden = model.decode(inputs, model.encode(sources, mask), mask)[:, forced:]
    logits = nn.functional.linear(hidden, model.head_weight, model.head_bias).float()
    return nn.functional.cross_entropy(logits.mT, labels[:, forced:], ignore_index=family.pad).item()
