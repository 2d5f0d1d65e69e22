"""`corpus`: read and clean a bitext, and say what each rule dropped."""

import os
from pathlib import Path

from polygraft.core.errors import InputError
from polygraft.core.languages import Direction
from polygraft.core.results import CorpusAccount
from polygraft.data.bitext import Bitext
from polygraft.data.cleaning import prepare
from polygraft.data.reading import Data, languages_in, read_all
from polygraft.data.writing import write_pairs


def corpus(
    data: Data,
    *,
    pair: str | Direction,
    clean: bool = True,
    out: str | os.PathLike[str] | None = None,
    held_out: Data | None = None,
) -> CorpusAccount:
    """Read the pairs of one direction from `data`, clean them, and return the account.

    Args:
        data: files, folders, a Hugging Face dataset or other records.
        pair: the direction, such as `de-fr`. The pairs that are written are keyed as it is written.
        clean: whether to apply the cleaning rules.
        out: a new JSON Lines file for the pairs. Those that were dropped go beside it: see `dropped_path`.
        held_out: dev and test sets. Cleaning drops the pairs that overlap with them.
    """
    direction = Direction.parse(pair) if isinstance(pair, str) else pair
    path = None if out is None else new_pairs_file(Path(out).expanduser())
    held = _held_out(held_out, direction) if held_out is not None and clean else []
    dropped = path and dropped_path(path)
    bitext, account = prepare(data, direction, clean=clean, held_out=held, dropped_to=dropped, may_be_untranslated=True)
    if path:
        write_pairs(path, bitext)
    return account


def dropped_path(out: Path) -> Path:
    """`pairs.dropped.jsonl` for `pairs.jsonl`."""
    return out.parent / f"{out.stem}.dropped.jsonl"


def new_pairs_file(out: Path) -> Path:
    if taken := next((path for path in (out, dropped_path(out)) if os.path.lexists(path)), None):
        raise InputError(f"{taken} exists already. Remove it, or choose another --out.")
    if out.suffix.lower() not in (".jsonl", ".ndjson", ".json", ""):
        raise InputError(f"The pairs are written as JSON Lines, so {out} would be misnamed. End --out in .jsonl.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{out} cannot be written, as {folder} is not a folder open to you. Choose another --out.")
    return out


def _held_out(data: Data, direction: Direction) -> list[Bitext]:
    others = [language for language in languages_in(data) if not any(map(language.matches, direction))]
    sets = read_all(data, [direction, *(Direction(side, other) for side in direction for other in others)])
    if not sets:
        raise InputError(f"The held-out data has neither {' nor '.join(side.name for side in direction)} text.")
    return list(sets.values())
