"""mBART-50. Source: `de_DE text </s>`. Labels: `fr_XX text </s>`."""

from collections.abc import Iterable
from typing import Any, ClassVar

from polygraft.core.languages import Language
from polygraft.models.families.base import Family


class MBart50(Family):
    name = "mBART-50"
    label_pattern = r"[a-z]{2,3}(?:_[A-Z][a-z]{3})?_(?:[A-Z]{2}|\d{3})"
    ctranslate2_settings: ClassVar[dict[str, Any]] = {"normalize_before": True, "tokenizer_class": "MBart50Tokenizer"}

    def prepare(self, network: Any) -> None:
        """Without these settings, CTranslate2's own converter mistakes a saved model for mBART-25."""
        super().prepare(network)
        network.config.update(self.ctranslate2_settings)

    def _possible_tags(self) -> Iterable[str]:
        return [*self.tokenizer.lang_code_to_id, *super()._possible_tags()]

    def _language_of(self, label: str) -> Language | None:
        """The countries in the published tags mean nothing: Arabic is `ar_AR`, and all of German is `de_DE`."""
        return Language.find(label[:2] if label in self.tokenizer.lang_code_to_id else label)

    def _label_for(self, language: Language) -> str:
        return super()._label_for(language) + ("" if language.region else "_XX")
