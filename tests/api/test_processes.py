"""Two CPU processes under torchrun, against one."""

import subprocess
import sys

import pytest
import torch
from bitexts import write_bitext
from safetensors.torch import load_file

from polygraft.core.runs import Run, TrainingRun

SCRIPT = """
import sys
import pytest
from conftest import make_fluent
from polygraft.cli.main import main

make_fluent(pytest.MonkeyPatch())
for command in sys.argv[1:]:
    assert main(command.split()) == 0
"""
RECIPE = """
{pair: de-fr, both_ways: true, clean: false, precision: fp32, network: {layers: 2, width: 32, dropout: 0},
 phases: [{steps: 6, batch_tokens: 100}, {method: ciat, steps: 6, batch_tokens: 100}]}
"""
VARIANTS = {
    "lcca": "--method lcca --set fisher_sentences=7",
    "graft": "--method graft",
    "sharded": "--method graft --shard",
}


@pytest.fixture(scope="module")
def folder(checkpoints, tmp_path_factory, request):
    """Each variant's run by one process and by two."""
    folder = tmp_path_factory.mktemp("processes")
    (folder / "launch.py").write_text(SCRIPT)
    (folder / "recipe.yaml").write_text(RECIPE)
    data = " ".join(map(str, write_bitext(folder)))
    common = f"adapt --model {checkpoints['nllb']} --data {data} --pair de-fr --keep en-fr --budget 100 --no-clean"
    common += " --no-grow-vocabulary --precision fp32 --set steps=6 --set batch_tokens=200"
    two = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"))
        patch.setenv("OMP_NUM_THREADS", "1")
        for name, launcher in (("one", []), ("two", two)):
            commands = [f"{common} {options} --out {folder / name / each}" for each, options in VARIANTS.items()]
            commands += [f"train --recipe {folder / 'recipe.yaml'} --data {data} --out {folder / name / 'trained'}"]
            command = [sys.executable, *launcher, folder / "launch.py", *commands]
            done = subprocess.run(command, capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, done.stderr
            (folder / f"{name}.txt").write_text(done.stdout)
    return folder


@pytest.mark.parametrize("variant", VARIANTS)
def test_two_processes_learn_what_one_does(folder, checkpoints, variant):
    def flat(checkpoint):
        weights = load_file(checkpoint / "model.safetensors")
        # Attention ignores a key's bias, so its gradient is all rounding, which Adam scales up.
        return torch.cat([weights[name].flatten() for name in sorted(weights) if "k_proj.bias" not in name])

    one, two = (Run(folder / name / variant) for name in ("one", "two"))
    alone, together, base = flat(one.model), flat(two.model), flat(checkpoints["nllb"])
    assert (together - alone).norm() < 0.05 * (alone - base).norm()  # one ReLU that tips over is enough for 1%
    assert two.report.hardware.startswith("2 processes")
    for curve, other in zip(one.report.curves, two.report.curves, strict=True):
        tolerance = 1e-2 if curve.stage == "Consolidation" else 2e-4
        torch.testing.assert_close(torch.tensor(curve.points), torch.tensor(other.points), atol=tolerance, rtol=0)


def test_two_processes_train_from_nothing_as_one_does(folder):
    one, two = (TrainingRun(folder / name / "trained").report.curves for name in ("one", "two"))
    for curve, other in zip(one, two, strict=True):
        torch.testing.assert_close(torch.tensor(curve.points), torch.tensor(other.points), atol=1e-2, rtol=0)


def test_they_write_one_set_of_files_and_print_once(folder):
    one, two = (sorted(path.relative_to(root) for path in root.rglob("*")) for root in (folder / "one", folder / "two"))
    assert one == two
    assert (folder / "two.txt").read_text().count("Report:") == len(VARIANTS) + 1
