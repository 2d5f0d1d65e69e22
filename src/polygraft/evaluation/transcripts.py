"""A model's translations of whole bitexts, kept on disk so that none is made twice."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from polygraft import team
from polygraft.core.files import write_text
from polygraft.core.languages import Language
from polygraft.data.bitext import Bitext
from polygraft.evaluation.decoding import hypotheses
from polygraft.models.decoding import Decoder
from polygraft.translation import route


@dataclass(frozen=True)
class Transcripts:
    folder: Path
    open_decoder: Callable[[], Decoder]

    def of(self, bitexts: Sequence[Bitext], pivot: Language | None = None) -> list[list[str]]:
        """They are empty in a direction that the model lacks. It is only opened if there is work to do."""
        legs = ("+".join(map(str, route(each.direction, pivot))).replace(":", "_") for each in bitexts)
        paths = [self.folder / f"{name}-{each.fingerprint}.json" for name, each in zip(legs, bitexts, strict=True)]
        if missing := team.agreed([index for index, path in enumerate(paths) if not path.exists()]):
            decoder = self.open_decoder()
            for index in missing:
                bitext = bitexts[index]
                known = all(map(decoder.family.supports, route(bitext.direction, pivot)))
                texts = hypotheses(decoder, bitext, pivot=pivot) if known else [""] * len(bitext)
                team.once(write_text, paths[index], json.dumps(texts, ensure_ascii=False, indent=0))
        return [json.loads(path.read_bytes()) for path in paths]
