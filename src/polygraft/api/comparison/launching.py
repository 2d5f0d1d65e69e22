"""One run of a comparison, in a process of its own: its memory is measured alone, and its crash stops no other."""

import logging
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from polygraft.core.progress import log
from polygraft.core.recipe import Recipe
from polygraft.core.runs import Run


def launch(recipe: Recipe, run: Run) -> str | None:
    """Begin or resume the run, and say why it failed if it did."""
    if run.is_finished:
        return None
    with TemporaryDirectory(prefix="polygraft-") as folder:
        (file := Path(folder) / "recipe.yaml").write_text(recipe.to_yaml(), encoding="utf-8")
        command = [sys.executable, "-m", "polygraft", "adapt", f"--recipe={file}", f"--out={run.folder}"]
        command += ["--quiet"] * (not log.isEnabledFor(logging.INFO))
        last = ""
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or ():
                log.info("  %s", last := line.rstrip())
    if run.is_finished:
        return None
    if process.returncode < 0:
        return f"It was killed by signal {-process.returncode}. If memory ran out, give a lower --memory."
    return last.removeprefix("polygraft: ") or f"It ended with status {process.returncode}."
