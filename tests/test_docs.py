"""Runs the examples of the README and the manual, page by page, as a reader would."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import run_page
from running import TEST, TRAIN, read_csv

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if run_page.BLOCK.search(page.read_text("utf-8"))]

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="the shell examples need bash")


def output_of(page, folder):
    command = [sys.executable, run_page.__file__, page]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@needs_bash
@pytest.mark.parametrize("page", [p for p in WITH_EXAMPLES if p != TUTORIAL], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    shutil.copy(TRAIN, tmp_path)
    shutil.copy(TEST, tmp_path)
    output_of(page, tmp_path)


@needs_bash
def test_the_tutorial_starts_in_an_empty_folder_and_gives_what_it_says(tmp_path):
    lines = output_of(TUTORIAL, tmp_path).splitlines()
    first = read_csv(tmp_path / "findings.csv")[0]
    assert (first["row"], first["suggestion"]) == ("4", read_csv(TRAIN)[3]["label"])
    assert lines[-3:] == ["football", "leave it to a person", "cooking"]


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(name, anchor):
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(*link)] == []
