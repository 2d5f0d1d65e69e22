"""The translations that get scored."""

from functools import partial

from polygraft import team
from polygraft.core.languages import Language
from polygraft.data.bitext import Bitext
from polygraft.models.decoding import Decoder
from polygraft.translation import route


def hypotheses(decoder: Decoder, bitext: Bitext, beam: int = 1, pivot: Language | None = None) -> list[str]:
    """What the bare checkpoint makes of each source, as in any runtime: nothing is repaired or retried.

    Only a line that is longer than the model can read is split.
    """
    texts = bitext.sources
    for leg in route(bitext.direction, pivot):
        texts = team.divided(partial(decoder.translate, direction=leg, beam=beam, retry=False), texts)
    return texts
