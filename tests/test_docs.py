"""The manual's examples run, with a small random model and made-up files in place of the real ones."""

import json
import re
import shlex
from pathlib import Path

import pytest
from bitexts import sentences, write_bitext

from polygraft.cli.main import main, parse
from polygraft.core.runs import Run

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
NLLB = "facebook/nllb-200-distilled-600M"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "bash")).replace("\\\n", " ").splitlines()
    found = (re.search(r"(?:^|&& |\| |-m )polygraft (.*?)(?: > .*)?$", line) for line in lines)
    return [shlex.split(each[1], comments=True) for each in found if each]


@pytest.fixture
def desk(checkpoints, tmp_path, monkeypatch, fluent_base):
    """A folder with the files that the examples name. Runs are a few steps long."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polygraft.methods.base.Method.usual_steps", lambda *_: 3)
    (tmp_path / NLLB).parent.mkdir()
    (tmp_path / NLLB).symlink_to(checkpoints["nllb"])
    pairs = zip(sentences("de", 40), sentences("fr", 40), strict=True)
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    units = "".join(f"<tu>{variant('de', german)}{variant('fr', french)}</tu>" for german, french in pairs)
    (tmp_path / "memory.tmx").write_text(f'<tmx version="1.4"><header/><body>{units}</body></tmx>', encoding="utf-8")
    write_bitext(tmp_path, "test", count=4, seed=1)
    write_bitext(tmp_path, "pairs", ("en", "cs"), count=30)[1].rename("pairs.dsb")
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    assert all(parse(command).run for command in commands(page))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize(("name", "run"), [("tutorial", "de-fr"), ("new-language", "dsb")])
def test_a_tutorial_runs(desk, name, run):
    for command in commands(ROOT / f"docs/{name}.md"):
        assert main(command) in (0, 3), command
    assert Run(desk / "runs" / run).is_finished


def test_the_python_examples_run(desk, capsys):
    scope = {}
    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(re.sub("^logging.*", "", block, flags=re.MULTILINE), scope)
    printed = capsys.readouterr().out
    assert "{name}" in printed and "Did you mean French?" in printed


def test_the_notebook_runs_but_for_the_cells_that_need_colab(desk, capsys):
    cells, scope = json.loads((ROOT / "notebooks/colab.ipynb").read_bytes())["cells"], {}
    for source in ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"):
        if not re.search("google.colab|%pip|IPython", source):
            exec(re.sub("^logging.*", "", source, flags=re.MULTILINE), scope)
    assert scope["run"].is_finished and "{code}" in capsys.readouterr().out
