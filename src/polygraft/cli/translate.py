"""`polygraft translate`."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from polygraft.core.errors import InputError

BURST_BYTES = 1 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="UTF-8 text (default: standard input)")
    parser.add_argument("--pair", required=True, help="the direction, such as de-fr or en-US:pt-BR")
    add_decoding_options(parser)
    parser.add_argument("--int8", action="store_true", help="compute in 8 bits: faster, with slightly other output")


def add_decoding_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="a hub name, a checkpoint folder or a run")
    parser.add_argument("--pivot", metavar="LANGUAGE", help="translate by way of this language")
    parser.add_argument("--beam", type=int, default=1, help="the beam size (default: 1, greedy)")


def run(options: argparse.Namespace) -> int:
    from polygraft.core.progress import progress
    from polygraft.data.reading import read_lines

    is_stdin = options.file == "-"
    # A first pass finds a bad line before the long work. A named pipe can be read only once.
    total = 0 if is_stdin or Path(options.file).is_fifo() else sum(1 for _ in read_lines(options.file))

    from polygraft.api.translate import translator

    translate = translator(options.model, pair=options.pair, pivot=options.pivot, beam=options.beam, int8=options.int8)
    if total and not sys.stdout.isatty():
        with progress("Translating", total) as advance:
            _write(translate(read_lines(options.file)), advance)
        return 0
    for lines in bursts(cast(BufferedIOBase, sys.stdin.buffer)) if is_stdin else [read_lines(options.file)]:
        _write(translate(lines))
    return 0


def bursts(stream: BufferedIOBase) -> Iterator[list[str]]:
    """The whole lines that have arrived, each time some have: thousands from a full pipe, one from a keyboard."""
    pending, number = bytearray(), 1
    while (arrived := stream.read1(BURST_BYTES)) or pending:
        pending += arrived or b"\n"  # the last line may lack its end
        if arrived and b"\n" not in arrived:
            continue
        *whole, pending = pending.split(b"\n")
        yield [_decoded(line, number + offset) for offset, line in enumerate(whole)]
        number += len(whole)


def _decoded(line: bytearray, number: int) -> str:
    try:
        return line.decode().removeprefix("\ufeff").rstrip("\r")
    except UnicodeError as error:
        start = line[:40].decode(errors="replace")
        raise InputError(f"Standard input, line {number} is not UTF-8: {start!r}. Convert it with iconv.") from error


def _write(lines: Iterable[str], advance: Callable[[int], None] = lambda _: None) -> None:
    for line in lines:
        sys.stdout.buffer.write(f"{line}\n".encode())
        sys.stdout.buffer.flush()
        advance(1)
