"""Each input format through `read_table` and through `predict`, beside the plain Python way."""

import functools
import itertools
import subprocess
import sys

import file_formats
import pytest
from inputs import corpus_names, load_dataset

import fastncd

pytestmark = [
    pytest.mark.parametrize("name", file_formats.NAMES),
    pytest.mark.parametrize("count", [10, 1_000, 100_000]),
]


def corpus():
    return load_dataset("agnews" if "agnews" in corpus_names() else "sample")


@pytest.fixture(scope="module")
def table_file(tmp_path_factory):
    """`table_file(name, count)` is a file of `count` different rows in that format."""

    @functools.cache
    def write(name, count):
        path, data = tmp_path_factory.mktemp("table") / name, corpus()
        numbered = zip(range(count), itertools.cycle(data.train_texts))
        # The number comes first, because openpyxl writes a text that starts with = as a formula.
        texts = [" ".join([str(number), *text.split()]) for number, text in numbered]
        labels = ["_".join(label.replace("/", " ").split()) for label in data.train_labels]
        file_formats.write(path, texts, list(itertools.islice(itertools.cycle(labels), count)))
        return path

    return write


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path, data = tmp_path_factory.mktemp("model") / "compact.ncd", corpus()
    compact = fastncd.MixtureClassifier(compact=True, n_jobs=1)
    fastncd.save(compact.fit(data.train_texts[:2000], data.train_labels[:2000]), path)
    return path


def test_read_table(race, table_file, name, count):
    path = table_file(name, count)
    table = fastncd.read_table(path, **file_formats.options(path))
    assert (table.texts, table.labels) == file_formats.read(path)
    contenders = {"plain reading": lambda: file_formats.read(path)}
    contenders["read_table"] = lambda: fastncd.read_table(path, **file_formats.options(path))
    race(f"read {count:,} rows of {name}", contenders, count)


def test_predict(race, table_file, model, tmp_path, name, count):
    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return lambda: subprocess.run(command, check=True, capture_output=True)

    path, out = table_file(name, count), tmp_path / "out.csv"
    flags = [
        f"--{key.replace('_', '-')}={value}" for key, value in file_formats.options(path).items()
    ]
    contenders = {
        "plain reading, then predict": python(file_formats.__file__, model, path, out),
        "fastncd predict": python(
            "-m", "fastncd", "predict", model, path, "-o", out, "-j", 1, *flags
        ),
    }
    race(f"predict {count:,} rows of {name}", contenders, count)
