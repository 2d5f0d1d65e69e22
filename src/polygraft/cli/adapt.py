import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polygraft.core.runs import Run

OUTSIDE_BUDGET = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add = add_shared_options(parser)
    add("--method", help="graft (the default), lcca, a baseline such as finetune or lora, or FILE.py")
    add("--seed", type=int, help="(0)")


def add_shared_options(parser: argparse.ArgumentParser) -> Callable[..., object]:
    """Those that `compare` has too. Returns a function that adds one more on how to train."""
    add: Callable[..., object] = parser.add_argument
    add("--model", help="a hub name, a checkpoint folder or an earlier run")
    add("--data", nargs="+", action="extend", metavar="FILE", help="the bitext to learn")
    add("--pair", action="append", help="a direction to teach, such as de-fr or en-US:pt-BR; may repeat")
    add("--out", required=True, metavar="FOLDER", help="the folder to write; the same command resumes it")
    add("--recipe", metavar="FILE", help="settings in YAML, such as an earlier run's; options here override them")

    add = parser.add_argument_group("what to learn").add_argument
    add("--both-ways", action="store_true", default=None, help="teach each pair's reverse too")
    add("--zero-shot", action="append", metavar="PAIRS", help="directions meant to gain (all into the target)")
    add("--glossary", nargs="+", action="extend", metavar="FILE", help="terms to teach, and to report accuracy on")
    add("--add-language", action="append", metavar="LANGUAGE", help="a language that the model does not have")
    add("--grow-vocabulary", action=argparse.BooleanOptionalAction, help="add missing characters (graft does)")
    add("--no-clean", dest="clean", action="store_false", default=None, help="train on every pair as it is")

    add = parser.add_argument_group("what to keep").add_argument
    add("--keep", action="append", metavar="PAIRS", help="directions to protect, as de-en,en-de (all)")
    add("--budget", type=float, metavar="BLEU", help="the mean loss allowed; twice that for the worst (0.5)")
    add("--rehearse", nargs="+", action="extend", metavar="FILE", help="text of your own to rehearse, as news.en")
    add("--old", nargs="+", action="extend", metavar="FILE", help="human translations in directions to keep")

    add = parser.add_argument_group("how to measure").add_argument
    add("--dev", nargs="+", action="extend", metavar="FILE", help="validation pairs (split off from the data)")
    add("--test", nargs="+", action="extend", metavar="FILE", help="references for the report; never steered by")

    add = parser.add_argument_group("how to train").add_argument
    add("--set", action="append", type=_option, metavar="NAME=VALUE", help="an option of the method, as epochs=3")
    add_machine_options(add)
    return add


def add_machine_options(add: Callable[..., object]) -> None:
    add("--precision", choices=["fp32", "bf16", "fp16"], help="(the fastest that the hardware and model allow)")
    add("--memory", type=float, metavar="GIB", help="what each process may use (most of its device's)")
    add("--shard", action=argparse.BooleanOptionalAction, help="FSDP under torchrun (if nothing else fits)")
    add("--no-fast", dest="fast", action="store_false", default=None, help="use no shortcut that rounds or samples")


def run(options: argparse.Namespace) -> int:
    from polygraft.api.adapt import adapt

    return conclude(adapt(**settings_in(options)))


def settings_in(options: argparse.Namespace) -> dict[str, Any]:
    settings = {key: value for key, value in vars(options).items() if key not in ("run", "quiet", "set")}
    return settings | ({"options": dict(options.set)} if getattr(options, "set", None) else {})


def conclude(finished: "Run") -> int:
    from polygraft import team
    from polygraft.report import summary

    result = finished.result
    if team.leads():
        print(f"{summary(finished.report)}\n\n{result.name.capitalize()}: {result}\nReport: {finished.page}")
    return 0 if finished.report.verdict.within_budget else OUTSIDE_BUDGET


def _option(written: str) -> tuple[str, str]:
    name, equals, value = written.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{written}' has no value. Write it as epochs=3.")
    return name.replace("-", "_"), value
