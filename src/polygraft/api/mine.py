"""`mine`: find the sentence pairs in unaligned text."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from pydantic import BaseModel
from xxhash import xxh3_128

from polygraft.api.corpus import new_pairs_file
from polygraft.core.errors import InputError
from polygraft.core.files import cache, digest, whole, write_text
from polygraft.core.languages import Direction, Language, directions
from polygraft.core.progress import log
from polygraft.data.reading import Data, read_monolingual
from polygraft.data.writing import write_records
from polygraft.mining.embeddings import embed
from polygraft.mining.pairs import FEWEST_SENTENCES, Found, Text, find_pairs
from polygraft.mining.plan import plan
from polygraft.mining.search import require_faiss


class MinedDirection(BaseModel):
    direction: str
    sentences: tuple[int, int]  # distinct ones, on each side
    pairs: int
    threshold: float | None  # None if no margin stands out from chance
    expected_false: float  # how many of the pairs chance would explain


class MiningAccount(BaseModel):
    encoder: str
    directions: list[MinedDirection]


def mine(
    files: Data,
    *,
    out: str | os.PathLike[str],
    encoder: str | Path | None = None,
    threshold: float | None = None,
    pair: str | Iterable[str] | None = None,
) -> MiningAccount:
    """Find the sentences of `files` that translate each other, write them to `out`, and return the account.

    Args:
        files: text with a sentence on each line, in files that are named for their language, or a folder of them.
        out: a new JSON Lines file for the pairs. Those of each direction come best first.
        encoder: a sentence-transformers model, or a translation model whose encoder is to be used. By default, LaBSE.
        threshold: the lowest margin to keep. By default it is chosen from the data, for each direction.
        pair: the directions to mine, such as `de-fr`. By default, every pair of up to three languages; of more, the
            pairs within each group of related languages, between the groups' bridge languages, and with English.
    """
    path = Path(out).expanduser()
    _check_threshold(threshold)
    require_faiss()
    wanted = directions(pair or [])
    available = _read(files)
    wanted = wanted or plan({language: len(lines) for language, lines in available.items()})
    sentences = {language: _sentences_in(language, available) for direction in wanted for language in direction}
    receipt = _receipt(sentences, [*map(str, wanted), str(encoder), threshold])
    if path.is_file() and (earlier := receipt(path)).exists():
        return MiningAccount.model_validate_json(earlier.read_bytes())
    new_pairs_file(path)
    name, texts = _embed(sentences, encoder)
    found = {each: find_pairs(texts[each.source], texts[each.target], threshold) for each in wanted}
    account = MiningAccount(encoder=name, directions=[_account(*each) for each in found.items()])
    with whole(new_pairs_file(path)) as scratch:  # hours may have passed since the first look
        write_records(scratch, _records(found))
        write_text(receipt(scratch), account.model_dump_json())
    return account


def _receipt(sentences: Mapping[Language, list[str]], settings: list[object]) -> Callable[[Path], Path]:
    """Where the cache has the account, if a file holds just what mining these texts in this way gave."""
    key = xxh3_128(repr(settings).encode())
    for line in chain(*sentences.values()):
        key.update(f"{line}\n".encode())
    return lambda pairs: cache("mined") / f"{key.hexdigest()}-{digest([pairs])}.json"


def _check_threshold(threshold: float | None) -> None:
    if threshold is not None and not -1 < threshold < 1:
        raise InputError(
            f"The threshold is {threshold}, but the margin is a difference of cosines, not a ratio. "
            "Give one such as 0.15, or leave it to be chosen from the data."
        )


def _read(files: Data) -> dict[Language, list[str]]:
    """Each sentence once: its copies would be its own neighbours, and leave it no margin."""
    texts = {language: list(dict.fromkeys(lines)) for language, lines in read_monolingual(files).items()}
    if len(texts) < 2:
        held = f"only {next(iter(texts)).name}" if texts else "no text that is named for a language"
        raise InputError(f"The files hold {held}. Give two languages or more, named like news.de and news.fr.")
    return texts


def _sentences_in(language: Language, available: Mapping[Language, list[str]]) -> list[str]:
    offered = {other.written: other for other in available}
    if (label := language.choose(offered, "the files")) is None:
        raise InputError(f"No file is in '{language.written}'. The files are in {', '.join(offered)}. Check --pair.")
    if len(sentences := available[offered[label]]) < FEWEST_SENTENCES:
        raise InputError(
            f"The {language.name} text has too few distinct lines to compare: {len(sentences)}. "
            f"Give at least {FEWEST_SENTENCES}, with one sentence on each."
        )
    return sentences


def _embed(sentences: Mapping[Language, list[str]], name: str | Path | None) -> tuple[str, dict[Language, Text]]:
    from polygraft.mining.encoders import load_encoder  # bad input need not wait for torch

    encoder = load_encoder(name)
    for language in sentences:
        encoder.check(language)
    log.info("Embedding %s sentences with %s", f"{sum(map(len, sentences.values())):,}", encoder.name)
    return encoder.name, {each: Text(lines, embed(lines, each, encoder)) for each, lines in sentences.items()}


def _records(found: Mapping[Direction, Found]) -> Iterator[dict[str, dict[str, str]]]:
    for (source, target), pairs in found.items():
        yield from ({"translation": {source.written: one, target.written: other}} for one, other in pairs)


def _account(direction: Direction, found: Found) -> MinedDirection:
    return MinedDirection(
        direction=str(direction),
        sentences=(len(found.source.sentences), len(found.target.sentences)),
        pairs=found.count,
        threshold=found.threshold,
        expected_false=found.expected_false,
    )
