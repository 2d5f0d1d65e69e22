"""M2M-100. Source: `__de__ text </s>`. Labels: `__fr__ text </s>`."""

from collections.abc import Iterable
from functools import cached_property

from polygraft.models.families.base import Family, Side
from polygraft.models.subwords import SentencePieceSubwords, Subwords


class M2M100(Family):
    name = "M2M-100"
    tag_format = "__{}__"
    label_pattern = r"[a-z]{2,3}(?:_[A-Za-z0-9]+)*"
    ctranslate2_loader = "M2M100Loader"

    @cached_property
    def subwords(self) -> dict[Side, Subwords]:
        shared = SentencePieceSubwords("sentencepiece.bpe.model", self.tokenizer.sp_model, self.ids, self.unk)
        return {"source": shared, "target": shared}

    def _read_ids(self) -> dict[str, int]:
        return self.tokenizer.lang_token_to_id | self.tokenizer.encoder | self.tokenizer.get_added_vocab()

    def _possible_tags(self) -> Iterable[str]:
        return [*self.tokenizer.lang_token_to_id, *super()._possible_tags()]
