"""`polygraft export`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="RUN", help="a run, a checkpoint folder or a hub name")
    parser.add_argument("--to", choices=["ctranslate2"], default="ctranslate2", help="the runtime to convert for")
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder for the result")
    parser.add_argument(
        "--quantization",
        default="float32",
        metavar="TYPE",
        help="how weights are stored: float32 (the default), float16, bfloat16, or int8 at a quarter of the size",
    )


def run(options: argparse.Namespace) -> int:
    from polygraft.api.export import export

    result = export(options.model, to=options.to, out=options.out, quantization=options.quantization)
    print(f"Wrote {result.folder} ({result.quantization}, {result.size / 1e6:,.1f} MB).")
    print(
        f"On {result.tokens_compared} tokens, its log-probabilities differ from the checkpoint's by "
        f"{result.mean_difference:.2g} on average and {result.largest_difference:.2g} at most."
    )
    return 0
