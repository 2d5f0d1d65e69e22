"""Zip and tar archives, unpacked into a scratch folder to be read as any folder is."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import IO

from polygraft.core.errors import InputError
from polygraft.data.files import File, is_hidden

ZIPS = {".zip", ".mqxlz", ".sdlppx", ".sdlrpx"}  # the others are memoQ's and Trados's packages
MAX_EXPANSION = 200  # text shrinks about four times and XML about twenty
ALWAYS_ALLOWED = 2**30


def _is_archive(file: File) -> bool:
    return file.suffix in {".tar", *ZIPS}


def unpack(archive: File, scratch: Path) -> list[File]:
    """The members in the order of their names, or the file itself if it is no archive.

    They lie in `scratch` under numbers, so no name can lead out of it.
    """
    if not _is_archive(archive):
        return [archive]
    folder, files = Path(mkdtemp(dir=scratch)), []
    with archive.open() as stream:
        try:
            for number, (name, member) in enumerate((_zip if archive.suffix in ZIPS else _tar)(archive, stream)):
                inner = PurePosixPath(name)
                if not is_hidden(inner):
                    files.append(File(folder / f"{number}{inner.suffix}", f"{archive.name}/{inner}", False))
                    with files[-1].path.open("wb") as copy:
                        shutil.copyfileobj(member, copy)
        except (zipfile.BadZipFile, tarfile.TarError, RuntimeError) as error:
            remedy = "It may be cut short, damaged or locked with a password: copy or pack it again."
            raise InputError(f"{archive.name} cannot be unpacked: {str(error).splitlines()[0]}. {remedy}") from error
    if nested := next(filter(_is_archive, files), None):
        raise InputError(f"{nested.name} is an archive inside an archive. Unpack the outer one first.")
    return sorted(files, key=lambda file: file.name)


def check_expansion(archive: File, size: int) -> None:
    if size > max(ALWAYS_ALLOWED, MAX_EXPANSION * archive.path.stat().st_size):
        fault = f"unpacks to {size >> 20:,} MiB or more, over {MAX_EXPANSION} times its size"
        raise InputError(f"{archive.name} {fault}. If that is right, unpack it yourself and give the files.")


def _zip(archive: File, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(stream) as opened:
        check_expansion(archive, sum(member.file_size for member in opened.infolist()))
        for member in opened.infolist():
            if not member.is_dir():
                with opened.open(member) as content:
                    yield member.filename, content


def _tar(archive: File, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    size = 0
    with tarfile.open(fileobj=stream, mode="r:") as opened:
        for member in opened:
            check_expansion(archive, size := size + member.size)
            if member.isfile() and (content := opened.extractfile(member)):
                yield member.name, content
        stream.seek(opened.offset)  # tarfile takes a cut between two members for the end
        if stream.read(tarfile.RECORDSIZE * 100)[: tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it has no end marker")
