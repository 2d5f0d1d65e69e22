"""What `train` makes: NLLB's classes, with the tag strategy in config.json (Wu et al., ACL 2021).

    T-ENC        `fra_Latn text </s>`           `text </s>`
    T-DEC        `text </s>`                    `fra_Latn text </s>`
    S-ENC-T-ENC  `deu_Latn fra_Latn text </s>`  `text </s>`
    S-ENC-T-DEC  `deu_Latn text </s>`           `fra_Latn text </s>`

Where subwords are kept apart, a row such as `▁die@eng_Latn` is English's own copy of `▁die`.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from polygraft.core.languages import Direction, Language
from polygraft.models.families.base import Side
from polygraft.models.families.nllb import Nllb

TAGS, SEPARATE = "polygraft_tags", "polygraft_separate_subwords"  # keys of config.json
COPY = re.compile(f"(?<=.)@{Nllb.label_pattern}$")


class Trained(Nllb):
    name = "Polygraft"

    @property
    def licence(self) -> str | None:
        return super(Nllb, self).licence

    def accepts(self, language: Language, side: Side) -> bool:
        """Without a source tag, it can be given any text."""
        return (side == "source" and "S-ENC" not in self._strategy) or super().accepts(language, side)

    @cached_property
    def pieces(self) -> list[str]:
        return [COPY.sub("", token) for token in self.tokens]

    def suffix(self, language: Language) -> str:
        tag = self.tag(language) if getattr(self.config, SEPARATE) else None
        return "" if tag is None else f"@{self.tokens[tag]}"

    @property
    def _strategy(self) -> str:
        return getattr(self.config, TAGS)

    def _opening(self, direction: Direction) -> list[int]:
        sides = zip(("S-ENC", "T-ENC"), direction, strict=True)
        return [tag for place, language in sides if place in self._strategy for tag in self._tag_if_any(language)]

    def _prefix(self, direction: Direction) -> list[int]:
        return super()._prefix(direction) if "T-DEC" in self._strategy else []

    def _encode(self, texts: Sequence[str], side: Side, language: Language) -> list[list[int]]:
        rows, suffix = self.encode_text(texts, side), self.suffix(language)
        return [[self.ids.get(self.tokens[index] + suffix, index) for index in ids] for ids in rows] if suffix else rows
