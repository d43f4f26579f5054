"""Runs the examples of the README and the manual, page by page, as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# One process runs the whole page, so its Python blocks share their names.
RUNNER = """
import subprocess
names = {{"__name__": "__main__"}}
for language, code in {blocks!r}:
    if language == "python":
        exec(code, names)
    else:
        subprocess.run([{bash!r}, "-euo", "pipefail", "-c", {command!r} + code], check=True)
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="the shell examples need bash")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    for name in ("train.csv", "test.csv"):
        (tmp_path / name).write_bytes(files("fastncd.sample").joinpath(name).read_bytes())
    runner = RUNNER.format(
        blocks=BLOCK.findall(page.read_text("utf-8")),
        bash=shutil.which("bash"),
        command='fastncd() { "$PYTHON" -m fastncd "$@"; }\n',
    )
    result = subprocess.run(
        [sys.executable, "-c", runner],
        cwd=tmp_path,
        env={**os.environ, "PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
