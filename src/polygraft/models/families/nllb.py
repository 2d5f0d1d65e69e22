"""NLLB-200. Source: `deu_Latn text </s>`. Labels: `fra_Latn text </s>`."""

import langcodes

from polygraft.core.languages import Language
from polygraft.models.families.base import Family

PUBLISHED_ROWS = 256206


class Nllb(Family):
    name = "NLLB"
    label_pattern = r"[a-z]{3}_[A-Z][a-z]{3}(?:_\w+)?"
    ctranslate2_loader = "M2M100Loader"

    @property
    def licence(self) -> str | None:
        """A copy of the published weights is non-commercial even when it has lost its model card."""
        return super().licence or ("cc-by-nc-4.0" if self.config.vocab_size >= PUBLISHED_ROWS else None)

    def _label_for(self, language: Language) -> str:
        return label_for(language)


def label_for(language: Language) -> str:
    code = langcodes.Language.make(language.code).to_alpha3()
    return "_".join(filter(None, (code, language.script or "Zyyy", language.region)))
