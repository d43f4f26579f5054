"""Each command from start to exit, beside a script that does the same job."""

import csv
import pickle

import pytest
from commands import command, python, write_rows

import fastncd

# What a user would write instead: TRAIN INPUT OUT LIMIT, where LIMIT cuts the rows of INPUT.
READ = """
import csv, sys
def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]
(texts, labels), (queries, _) = read(sys.argv[1]), read(sys.argv[2])
queries = queries[: int(sys.argv[4])]
"""
GZIP_LOOP = """
import gzip, numpy as np
size = lambda text: len(gzip.compress(text.encode()))
sizes, matrix = [size(text) for text in texts], []
for query in queries:
    own = size(query)
    pairs = zip(texts, sizes)
    matrix.append([(size(f"{query} {t}") - min(own, s)) / max(own, s) for t, s in pairs])
"""
WRITE = """
with open(sys.argv[3], "w", encoding="utf-8", newline="") as file:
    csv.writer(file).writerows(enumerate(predictions, 1))
"""
PLAIN_CLASSIFY = (
    READ + GZIP_LOOP + "predictions = [labels[i] for i in np.argmin(matrix, 1)]" + WRITE
)
PLAIN_DISTANCES = READ + GZIP_LOOP + "np.save(sys.argv[3], matrix)"
LIBRARY = READ + "import fastncd\nmodel = fastncd.NCDClassifier(15).fit(texts, labels)\n"
LIBRARY_FIT = LIBRARY + "fastncd.save(model, sys.argv[3])"
LIBRARY_CLASSIFY = LIBRARY + "predictions = model.predict(queries)" + WRITE


@pytest.fixture
def files(dataset, tmp_path, monkeypatch):
    """`files(name, n_train, n_test)` writes train.csv and test.csv, numbering repeated rows."""
    monkeypatch.chdir(tmp_path)

    def write(name, n_train=None, n_test=None):
        data = dataset(name)
        write_rows("train.csv", data.train_texts, data.train_labels, n_train)
        write_rows("test.csv", data.test_texts, data.test_labels, n_test)
        return data

    return write


def test_start_up(race):
    contenders = {"import numpy": python("-c", "import numpy")}
    contenders["import fastncd"] = python("-c", "import fastncd")
    race("start-up", contenders | {"fastncd --help": command("--help")})


def test_one_row_with_a_compact_model(race, files):
    files("banking77", None, 1)
    command("fit", "train.csv", "-o", "model", "--compact")()
    contenders = {"import numpy": python("-c", "import numpy")}
    race("one row", contenders | {"predict": command("predict", "model", "test.csv")})


def test_classify_against_the_library(race, files):
    data = files("r8")

    def library():
        model = fastncd.NCDClassifier(15).fit(data.train_texts, data.train_labels)
        model.predict(data.test_texts)

    contenders = {
        "library call": library,
        "library script": python("-c", LIBRARY_CLASSIFY, "train.csv", "test.csv", "o.csv", 10**9),
        "command": command("classify", "train.csv", "test.csv", "-o", "o.csv", "-k", 15),
    }
    race("classify r8", contenders)


@pytest.mark.parametrize("rows", [10, 1_000, 100_000])
@pytest.mark.parametrize("job", ["classify", "predict", "distances"])
def test_against_plain_python(race, files, job, rows):
    files("sample", None, rows)
    command("fit", "train.csv", "-o", "model", "-k", 1)()
    # The script takes the same time for every row, so it gets only enough to hide its start-up.
    part = min(rows, 2_000)
    arguments = ("train.csv", "test.csv", "plain", part)
    commands = {
        "classify": ("train.csv", "test.csv", "-o", "o.csv", "-k", 1),
        "predict": ("model", "test.csv", "-o", "o.csv"),
        "distances": ("test.csv", "train.csv", "-o", "o.npy"),
    }
    script = python("-c", PLAIN_DISTANCES if job == "distances" else PLAIN_CLASSIFY, *arguments)
    contenders = {"plain": script, "fastncd": command(job, *commands[job], "-j1")}
    race(f"{job} against 240, {rows:,} rows", contenders, {"plain": part, "fastncd": rows})


@pytest.mark.parametrize("rows", [20, 1_000, 100_000])
def test_fit(race, files, rows):
    files("sample", rows, 1)
    contenders = {
        "library script": python("-c", LIBRARY_FIT, "train.csv", "test.csv", "model", 1),
        "command": command("fit", "train.csv", "-o", "model", "-k", 15),
    }
    race(f"fit {rows:,} rows", contenders)


@pytest.mark.parametrize("rows", [10, 1_000, 100_000])
def test_load(race, files, tmp_path, rows):
    files("sample", rows, 1)
    table = fastncd.read_table("train.csv")
    model = fastncd.NCDClassifier(1).fit(table.texts, table.labels)
    fastncd.save(model, "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps(model))

    def read_and_prepare():
        (tmp_path / "model").read_bytes()
        fastncd.NCDClassifier(1).fit(table.texts, table.labels)

    contenders = {
        "read and prepare": read_and_prepare,
        "pickle.load": lambda: pickle.loads((tmp_path / "pickle").read_bytes()),
        "load": lambda: fastncd.load("model"),
    }
    race(f"load {rows:,} texts", contenders)


@pytest.mark.parametrize("rows", [10, 1_000, 100_000])
def test_read_table(race, files, rows):
    files("sample", rows, 1)

    def dict_reader():
        with open("train.csv", encoding="utf-8", newline="") as file:
            return [(row["text"], row["label"]) for row in csv.DictReader(file)]

    readers = {"csv.DictReader": dict_reader, "read_table": lambda: fastncd.read_table("train.csv")}
    race(f"read {rows:,} rows", readers)
