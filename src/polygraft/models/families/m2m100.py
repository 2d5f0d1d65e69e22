"""M2M-100. Source: `__de__ text </s>`. Labels: `__fr__ text </s>`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from polygraft.models.checkpoint import editing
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

    def register(self, tokens: list[str], files: dict[str, bytes], config: Any) -> None:
        """The stock tokenizer numbers the tags from the end of vocab.json, so that file must not grow.

        New pieces take their ids from the added tokens instead, and the tokenizer is told not to split text at those.
        """
        ids = {token: index for index, token in enumerate(tokens, max(self.ids.values()) + 1)}
        files.pop("added_tokens.json", None)
        with editing(files, "tokenizer_config.json") as settings:
            for token, index in ids.items():
                settings["added_tokens_decoder"].setdefault(str(index), {"content": token, "special": False})
            settings["split_special_tokens"] = True
            settings["num_madeup_words"] = config.vocab_size - len(self.ids) - len(tokens)  # read by CTranslate2

    def _read_ids(self) -> dict[str, int]:
        return self.tokenizer.lang_token_to_id | self.tokenizer.encoder | self.tokenizer.get_added_vocab()

    def _possible_tags(self) -> Iterable[str]:
        return [*self.tokenizer.lang_token_to_id, *super()._possible_tags()]
