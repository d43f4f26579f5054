"""`audit` beside the plain scikit-learn way, through Python and through the command."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest
from plain_audit import plain_audit

from fastncd import audit

# (corpus, rows). The largest needs reddit_titles in FASTNCD_DATA.
SIZES = [("sample", 10), ("banking77", 1_000), ("reddit_titles", 100_000)]


@pytest.fixture(params=SIZES, ids=lambda size: f"{size[1]}-rows")
def rows(request, dataset):
    name, count = request.param
    texts, labels, *_ = dataset(name)
    return f"{name}, {count:,} rows", texts[:count], labels[:count]


def test_through_python(race, rows):
    case, texts, labels = rows
    race(
        f"audit, {case}",
        {"scikit-learn": lambda: plain_audit(texts, labels), "audit": lambda: audit(texts, labels)},
    )


def test_through_the_command(race, rows, tmp_path):
    case, texts, labels = rows
    source, output = tmp_path / "train.csv", tmp_path / "findings.csv"
    with source.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *zip(labels, texts, strict=True)])

    def run(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    race(
        f"fastncd audit, {case}",
        {
            "scikit-learn": run(Path(__file__).with_name("plain_audit.py"), source, output),
            "audit": run("-m", "fastncd", "audit", source, "-o", output),
        },
    )
