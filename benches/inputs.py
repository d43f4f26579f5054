"""The texts that benchmarks run on."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastncd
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
