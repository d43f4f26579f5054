import csv
import functools
import gzip
import os
import signal
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_interrupts():
    """A shell starts a background job with Ctrl-C ignored, which would defeat the tests of it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora; tests that need it skip without it."""
    folder = os.environ.get("FASTNCD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FASTNCD_DATA to the folder of real corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def corpus(data_dir):
    """`corpus("r8", "train")` gives (texts, labels), read without fastncd."""

    @functools.cache
    def read(name, split):
        path = data_dir / name / f"{split}.csv.gz"
        if not path.exists():
            pytest.skip(f"FASTNCD_DATA holds no {name} corpus")
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        return [row["text"] for row in rows], [row["label"] for row in rows]

    return read
