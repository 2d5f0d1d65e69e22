"""Input files, compressed or not, as bytes or lines. Every failure to read one becomes an `InputError`."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from polygraft.core.errors import InputError

MAX_CHARACTERS = 1_000_000  # in a line or a segment; a long novel's chapter has a tenth of this
DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path, compression="zstd")),
}
UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error)


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # what messages call it, which for a member of an archive is not its path
    named_by_user: bool = True  # or else found in a folder or an archive

    @property
    def plain(self) -> PurePath:
        """The name without the suffix of its compression."""
        name = PurePath(self.name)
        suffix = name.suffix.lower()
        return name.with_suffix(".tar" if suffix == ".tgz" else "") if suffix in DECOMPRESSORS else name

    @property
    def suffix(self) -> str:
        return self.plain.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        decompress = DECOMPRESSORS.get(self.path.suffix.lower())
        try:
            with decompress(self.path) if decompress else self.path.open("rb") as stream:
                yield stream
        except UNREADABLE as error:
            remedy = "It may be cut short or damaged: copy or download it again." if decompress else "Check the path."
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self.name} cannot be read: {cause}. {remedy}") from error

    def lines(self, encoding: str = "utf-8") -> Iterator[str]:
        """The lines with their ends. Only a line feed ends one, so no other separator can shift the rest."""
        with self.open() as stream:
            for number, raw in enumerate(iter(partial(stream.readline, 4 * MAX_CHARACTERS + 1), b""), 1):
                try:
                    line = raw.decode(encoding).removeprefix("\ufeff")
                except UnicodeError as error:
                    raise self._refusal(number, raw, encoding) from error
                if len(line) > MAX_CHARACTERS or "\0" in line or (number == 1 and _has_only_returns(line)):
                    raise self._refusal(number, raw, encoding)
                yield line

    def _refusal(self, number: int, raw: bytes, encoding: str) -> InputError:
        if b"\0" in raw:
            fault = "has zero bytes, so it is binary or UTF-16. If it is text, save it as UTF-8"
        elif _has_only_returns(text := raw.decode(encoding, "replace")):
            fault = "holds lines that end in a carriage return alone. Save the file with LF or CRLF line ends"
        elif len(text) > MAX_CHARACTERS:
            fault = f"is over the limit of {MAX_CHARACTERS:,} characters. Put one sentence or record on each line"
        else:
            near = text[max(0, text.find("\ufffd") - 20) :][:40].strip()
            fault = f"is not {encoding.upper()} text, near {near!r}. Save the file as {encoding.upper()}"
        return InputError(f"{self.name}, line {number} {fault}.")


def is_hidden(path: PurePath) -> bool:
    """Whether a path inside a folder is the system's or an editor's, such as `.DS_Store` or Excel's `~$terms.xlsx`."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def _has_only_returns(line: str) -> bool:
    return "\r" in line.strip() and not line.endswith("\n")
