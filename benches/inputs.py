"""The texts that benchmarks run on."""

import contextlib
import functools
import os
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastncd
from fastncd.distance.options import ENGINES
from fastncd.sample import load_sample


class Dataset(NamedTuple):
    train_texts: list[str]
    train_labels: list[str]
    test_texts: list[str]
    test_labels: list[str]


def corpus_names():
    """Each corpus in FASTNCD_DATA, or else the bundled sample."""
    folder = os.environ.get("FASTNCD_DATA")
    found = sorted(Path(folder).glob("*/train.csv.gz")) if folder else []
    return [path.parent.name for path in found] or ["sample"]


@functools.cache
def load_dataset(name):
    """A corpus with both splits shuffled, since some are sorted by class."""
    if name == "sample":
        return Dataset(*load_sample())
    if name not in corpus_names():
        raise FileNotFoundError(name)
    columns = []
    for split in ("train", "test"):
        table = fastncd.read_table(Path(os.environ["FASTNCD_DATA"], name, f"{split}.csv.gz"))
        order = np.random.default_rng(0).permutation(len(table.texts))
        columns += [[table.texts[i] for i in order], [table.labels[i] for i in order]]
    return Dataset(*columns)


def _source_code(sizes):
    """Consecutive pieces of Python's standard library, one of each size."""
    paths = sorted(Path(os.__file__).parent.glob("*.py"))
    source = "".join(path.read_text("utf-8") for path in paths).encode("ascii", "ignore").decode()
    ends = np.cumsum(sizes)
    return [source[end - size : end] for end, size in zip(ends, sizes, strict=True)]


def _log_lines(count):
    draw = random.Random(0)
    return [
        f"2026-03-{draw.randint(1, 28):02} {draw.randint(0, 23):02}:{draw.randint(0, 59):02} "
        f"{draw.choice(['INFO', 'WARN', 'ERROR'])} worker-{draw.randint(1, 16)} GET "
        f"/api/{draw.choice(['users', 'orders', 'items'])}/{draw.getrandbits(40):x} "
        f"status={draw.choice([200, 200, 404, 500])} took={draw.randint(1, 900)}ms"
        for _ in range(count)
    ]


def _dna(count, size):
    draw = random.Random(0)
    return ["".join(draw.choices("ACGT", k=draw.randint(size // 2, size))) for _ in range(count)]


def _documents(count):
    """The sample's words at random, 10 to 30 kB of them."""
    draw, words = random.Random(0), " ".join(load_sample()[0]).split()
    sizes = [draw.randint(10_000, 30_000) for _ in range(count)]
    return [" ".join(draw.choices(words, k=size // 4))[:size] for size in sizes]


def _split(texts, queries):
    return texts[:queries], texts[queries:]


# kind -> (queries, references)
UNUSUAL = {
    "source code": lambda: _split(_source_code([500, 1000, 2000, 5000] * 70), 24),
    "log lines": lambda: _split(_log_lines(1050), 50),
    "DNA": lambda: _split(_dna(140, 2000), 12),
    "10 to 30 kB": lambda: _split(_documents(60), 12),
    "one huge text": lambda: (load_sample()[2][:8], [*load_sample()[0], *_source_code([10**6])]),
    "one huge query": lambda: (
        [*load_sample()[2][:8], *_source_code([10**6])],
        load_sample()[0][:8],
    ),
    "10,000 identical": lambda: (load_sample()[0][:1] * 8, load_sample()[0][:1] * 10_000),
}


def instruction_sets():
    """The engines that this processor can run the kernel on."""
    found = []
    for engine in ENGINES[2:]:
        with contextlib.suppress(ValueError):
            fastncd.ncd("", "", engine=engine)
            found.append(engine)
    return found
