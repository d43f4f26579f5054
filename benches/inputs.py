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


LARGE = "reddit_posts", "reddit_million", "library_titles"


def corpus_names():
    """Each corpus in FASTNCD_DATA but the largest, or else the bundled sample."""
    folder = os.environ.get("FASTNCD_DATA")
    found = sorted(Path(folder).glob("*/train.csv.gz")) if folder else []
    return [path.parent.name for path in found if path.parent.name not in LARGE] or ["sample"]


@functools.cache
def load_dataset(name, label_separator=None):
    """A corpus with both splits shuffled, since some are sorted by class."""
    if name == "sample":
        return Dataset(*load_sample())
    columns = []
    for split in ("train", "test"):
        path = Path(os.environ.get("FASTNCD_DATA", ""), name, f"{split}.csv.gz")
        table = fastncd.read_table(path, exact_labels=True, label_separator=label_separator)
        order = np.random.default_rng(0).permutation(len(table.texts))
        columns += [[table.texts[i] for i in order], [table.labels[i] for i in order]]
    return Dataset(*columns)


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


def source_paths(folder, suffix):
    """The source files of 100 bytes to 500 kB under `folder`, without installed packages."""
    paths = [path for path in Path(folder).rglob(f"*{suffix}") if "site-packages" not in path.parts]
    return sorted(
        path for path in paths if path.is_file() and 100 <= path.stat().st_size <= 500_000
    )


def source_files(folder, suffix, count):
    """Source files drawn at random, with the sizes that they have."""
    paths = source_paths(folder, suffix)
    if len(paths) < count:
        raise FileNotFoundError(folder)
    return [path.read_text("utf-8", "replace") for path in random.Random(0).sample(paths, count)]


def documents(count, size):
    """Real reviews, abstracts and news, joined and cut into documents of `size` characters."""
    corpora = map(load_dataset, ["imdb", "ohsumed", "agnews", "r8"])
    text = " ".join(text for data in corpora for text in data.train_texts + data.test_texts)
    return [text[start : start + size] for start in range(0, count * size, size)]


def _split(texts, queries):
    return texts[:queries], texts[queries:]


# kind -> (queries, references)
UNUSUAL = {
    "log lines": lambda: _split(_log_lines(1050), 50),
    "DNA": lambda: _split(_dna(140, 2000), 12),
    "one huge text": lambda: (load_sample()[2][:8], [*load_sample()[0], *documents(1, 10**6)]),
    "one huge query": lambda: ([*load_sample()[2][:8], *documents(1, 10**6)], load_sample()[0][:8]),
}

_CRATES = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry", "src")
LONG = {
    "Python files": lambda: _split(source_files(Path(os.__file__).parent, ".py", 360), 60),
    "Rust files": lambda: _split(source_files(_CRATES, ".rs", 360), 60),
    "mammal_genomes": lambda: (
        load_dataset("mammal_genomes").test_texts[:20],
        load_dataset("mammal_genomes").train_texts[:100],
    ),
    "60 kB documents": lambda: _split(documents(80, 60_000), 20),
    "1 MB documents": lambda: _split(documents(15, 10**6), 5),
    "reviews against 1 MB": lambda: (
        load_dataset("imdb").test_texts[:20],
        documents(5, 10**6),
    ),
}


def instruction_sets():
    """The engines that this processor can run the kernel on."""
    found = []
    for engine in ENGINES[2:]:
        with contextlib.suppress(ValueError):
            fastncd.ncd("", "", engine=engine)
            found.append(engine)
    return found
