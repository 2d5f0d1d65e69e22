"""The base model writes translations. They are kept on disk, so that a resumed run rehearses the same text."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from polygraft import team
from polygraft.core.files import write_text
from polygraft.core.languages import Direction
from polygraft.core.progress import progress
from polygraft.models.decoding import Decoder, loops
from polygraft.models.families import Family
from polygraft.training.examples import LONGEST

Request = tuple[str, Direction]
MOST_UNKNOWN = 0.15  # of a translation's tokens
AT_ONCE = 4000
TEMPERATURE, TOP_K = 1.0, 10


@dataclass
class Writer:
    open_decoder: Callable[[], Decoder]
    folder: Path

    @cached_property
    def decoder(self) -> Decoder:
        return self.open_decoder()

    def close(self) -> None:
        """Free the decoder's memory. It is opened again if it is needed."""
        self.__dict__.pop("decoder", None)

    def translate(self, requests: Sequence[Request], sampled: int | None = None) -> list[str]:
        """A translation for each request, or an empty text where the base loops, runs on or cannot spell."""
        with progress("The base writes rehearsal text", len(requests)) as advance:

            def write(start: int) -> list[str]:
                part = requests[start : start + AT_ONCE]
                key = json.dumps([sampled, start, *((text, str(direction)) for text, direction in part)])
                path = self.folder / f"{xxh3_128_hexdigest(key.encode())}.json"
                if not path.exists():
                    write_text(path, json.dumps(self._translate(part, None if sampled is None else sampled + start)))
                advance(len(part) * team.size())
                return json.loads(path.read_text(encoding="utf-8"))

            # Each part has its own seed, so the text does not depend on which process writes it.
            parts = team.divided(lambda starts: list(map(write, starts)), range(0, len(requests), AT_ONCE))
        return [text for part in parts for text in part]

    def _translate(self, requests: Sequence[Request], seed: int | None) -> list[str]:
        family = self.decoder.family
        by_direction = defaultdict(list)
        jobs: dict[int, tuple[list[int], list[int]]] = {}
        for row, (_, direction) in enumerate(requests):
            by_direction[direction].append(row)
        for direction, rows in by_direction.items():
            sources, prefix = (
                family.encode_sources([requests[row][0] for row in rows], direction),
                family.prefix(direction),
            )
            fitting = (
                pair for pair in zip(rows, sources, strict=True) if len(pair[1]) <= min(LONGEST, family.max_length)
            )
            jobs |= {row: (source, prefix) for row, source in fitting}
        sources, prefixes = [job[0] for job in jobs.values()], [job[1] for job in jobs.values()]
        temperature = None if seed is None else TEMPERATURE
        labels = self.decoder.generate(sources, prefixes, temperature=temperature, top_k=TOP_K, seed=seed or 0)
        texts = dict(zip(jobs, family.decode(_sound(ids, family) for ids in labels), strict=True))
        return [texts.get(row, "") for row in range(len(requests))]


def _sound(ids: list[int], family: Family) -> list[int]:
    known = [token for token in ids if token != family.unk]
    is_whole = ids[-1:] == [family.eos] and not loops(ids)
    return known if is_whole and len(known) >= (1 - MOST_UNKNOWN) * len(ids) else []
