"""Parse the arguments, run one command, and turn its outcome into an exit status."""

import argparse
import errno
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from polygraft.core.errors import InputError, PolygraftError, is_out_of_memory

OUT_OF_MEMORY = (
    "Out of memory. Close other programs, or use a larger device or a smaller model. "
    "A run goes on from its checkpoint when you repeat the command, also with a lower --memory."
)
COMMANDS = {
    "demo": "adapt a real model on real translations, with no files of your own",
    "adapt": "teach a model a new direction, domain or language",
    "translate": "translate a file or standard input",
    "evaluate": "score a model against reference translations",
    "compare": "run several methods on the same data, and set them side by side",
    "corpus": "read and clean a bitext, and say what each rule dropped",
    "mine": "find the sentence pairs in unaligned text",
    "train": "train a multilingual model from nothing",
    "export": "convert a model for a faster runtime",
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="polygraft",
        description="Teach a multilingual translation model something new, without forgetting the rest.",
        epilog="Exit status: 0 done, 1 failed, 2 bad input, 3 finished but outside the forgetting budget.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if name in arguments[:1]:
            module = import_module(f"polygraft.cli.{name}")
            module.configure(command)
            command.add_argument("--quiet", action="store_true", help="show no progress")
            command.set_defaults(run=module.run)
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    log, handler = logging.getLogger("polygraft"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.WARNING if options.quiet else logging.INFO)
    try:
        return options.run(options)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 0
    except (PolygraftError, OSError) as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        print(f"polygraft: {error}{'. Free some space, and repeat the command.' * is_full}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        print(f"polygraft: {OUT_OF_MEMORY}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("polygraft: interrupted. Repeating a long command resumes it.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
