"""Input files, compressed or not, as bytes or lines. Every failure to read one becomes an `InputError`."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from polygraft.core.errors import InputError

MAX_CHARACTERS = 1_000_000  # in a line or a cell; a long novel's chapter has a tenth of this
BLOCK = 2**16
ZERO_BYTES = "has zero bytes, so it is binary or UTF-16. If it is text, save it as UTF-8"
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
        return chain.from_iterable(self._blocks(encoding))

    def _blocks(self, encoding: str) -> Iterator[list[str]]:
        with self.open() as stream:
            done = 0
            while block := stream.read(BLOCK) + stream.readline(4 * MAX_CHARACTERS):
                try:
                    text = block.decode(encoding).replace("\ufeff", "")
                except UnicodeDecodeError as error:
                    raise self._undecodable(block, error, done) from error
                lines = io.StringIO(text, newline="\n").readlines()
                self._check(text, lines, done)
                done += len(lines)
                yield lines

    def _undecodable(self, block: bytes, error: UnicodeDecodeError, done: int) -> InputError:
        number, name = done + block.count(b"\n", 0, error.start) + 1, error.encoding.upper()
        near = block[max(0, error.start - 20) : error.start + 20].decode("ascii", "replace")
        fault = ZERO_BYTES if b"\0" in block else f"is not {name} text, near {near!r}. Save the file as {name}"
        return InputError(f"{self.name}, line {number} {fault}.")

    def _check(self, text: str, lines: list[str], done: int) -> None:
        if "\0" in text:
            at, fault = text.count("\n", 0, text.index("\0")), ZERO_BYTES
        elif not done and "\r" in text.strip() and "\n" not in text:
            at, fault = 0, "ends in a carriage return alone. Save the file with LF or CRLF line ends"
        elif lines and len(lines[-1]) > MAX_CHARACTERS:  # only the last can be longer than a block
            at, fault = (
                len(lines) - 1,
                f"is over the limit of {MAX_CHARACTERS:,} characters. Put each sentence on a line",
            )
        else:
            return
        raise InputError(f"{self.name}, line {done + at + 1} {fault}.")


def is_hidden(path: PurePath) -> bool:
    """Whether a path inside a folder is the system's or an editor's, such as `.DS_Store` or Excel's `~$terms.xlsx`."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)
