"""The jobs beyond a plain prediction, through Python and through the command.

Each is timed beside its version in plain_jobs.py. A command is timed from start to exit. Both sides
run on one thread.
"""

import subprocess
import sys
from pathlib import Path

import plain_jobs
import pytest
from commands import command, python, write_rows
from inputs import corpus_names, load_dataset
from plain_audit import plain_audit

import fastncd
from fastncd.batch.predictor import Predictor
from fastncd.tree.clustering import build_tree

CORPUS = "banking77" if "banking77" in corpus_names() else "sample"
SIZES = [10, 1_000, 100_000]
REFERENCES = 240
# The gzip loop takes the same time for every row, so it gets at most this many.
MOST_PLAIN_ROWS = 2_000

through = pytest.mark.parametrize("through", ["Python", "command"])
sizes = pytest.mark.parametrize("rows", SIZES)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path, data = tmp_path_factory.mktemp("model") / "model.ncd", load_dataset(CORPUS)
    model = fastncd.MixtureClassifier(compact=True).fit(data.train_texts, data.train_labels)
    fastncd.save(model, path)
    return path


@pytest.fixture
def run(race, through, rows):
    """Race the pair of functions or the pair of command lines, as `through` says."""

    def run(job, functions, lines, plain_rows=rows):
        if through == "command":
            plain, ours = lines
            functions = python(plain_jobs.__file__, *plain), command(*ours, "-j1")
        contenders = dict(zip(("plain", "fastncd"), functions, strict=True))
        race(f"{job}, {rows:,} rows, {through}", contenders, {"plain": plain_rows, "fastncd": rows})

    return run


def queries(rows, path="test.csv"):
    data = load_dataset(CORPUS)
    return write_rows(path, data.test_texts, data.test_labels, rows)


@through
@sizes
def test_evaluate(run, model_file, rows):
    job = plain_jobs.load(model_file), *queries(rows)
    line = "evaluate", model_file, "test.csv"
    run(
        "evaluate",
        (lambda: plain_jobs.evaluate(*job), lambda: fastncd.evaluate(*job, precision=0.95)),
        (line, (*line, "--precision", 0.95)),
    )


@through
@sizes
def test_top(run, model_file, rows):
    model, (texts, _) = plain_jobs.load(model_file), queries(rows)
    predictor, files = Predictor(model, top=3), (model_file, "test.csv")
    run(
        "--top 3",
        (lambda: plain_jobs.top(model, texts), lambda: predictor(texts)),
        (("top", *files), ("predict", *files, "--top", 3, "-o", "out.csv")),
    )


def as_lines(texts):
    return "".join(" ".join(text.split()) + "\n" for text in texts).encode()


@sizes
def test_lines_that_pour_in(race, model_file, rows):
    lines = as_lines(queries(rows)[0])
    Path("lines.txt").write_bytes(lines)
    contenders = {
        "predict from a file": command("predict", model_file, "lines.txt", "-o", "o", "-j1"),
        "--lines": command("predict", model_file, "-", "--lines", "-j1", input=lines),
        "a loop over lines": python(plain_jobs.__file__, "lines", model_file, input=lines),
    }
    race(f"{rows:,} lines", contenders, rows)


def test_a_round_trip(race, model_file):
    lines = as_lines(queries(1_000)[0]).splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}

    def start(*arguments):
        return subprocess.Popen([sys.executable, *arguments], **pipes)

    def ask(server):
        for line in lines:
            server.stdin.write(line)
            server.stdin.flush()
            assert server.stdout.readline()

    with (
        start("-m", "fastncd", "predict", model_file, "-", "--lines", "--format=jsonl") as ours,
        start(plain_jobs.__file__, "lines", model_file) as plain,
    ):
        contenders = {"--lines": lambda: ask(ours), "a loop over lines": lambda: ask(plain)}
        race("a round trip", contenders, len(lines))


@through
@sizes
def test_search(run, rows):
    data, part = load_dataset(CORPUS), min(rows, MOST_PLAIN_ROWS)
    references, _ = write_rows("train.csv", data.train_texts, data.train_labels, REFERENCES)
    (texts, _), (few, _) = queries(rows), queries(part, "few.csv")
    run(
        f"search of {REFERENCES}",
        (
            lambda: plain_jobs.search(references, few),
            lambda: fastncd.NearestNeighbors(n_jobs=1).fit(references).kneighbors(texts),
        ),
        (("search", "train.csv", "few.csv"), ("search", "train.csv", "test.csv", "-o", "out.csv")),
        part,
    )


# A tree is limited to 10,000 leaves.
@through
@pytest.mark.parametrize("rows", SIZES[:2])
def test_tree(run, rows):
    texts, _ = queries(rows)
    run(
        "tree",
        (lambda: plain_jobs.tree(texts), lambda: build_tree(texts, texts, n_jobs=1)),
        (("tree", "test.csv"), ("tree", "test.csv", "-o", "out.nwk")),
    )


@through
@sizes
def test_audit(run, dataset, rows):
    # Repeating the rows of a smaller corpus would make every one of them a near-duplicate.
    data = dataset({10: "sample", 1_000: CORPUS, 100_000: "reddit_titles"}[rows])
    job = write_rows("train.csv", data.train_texts, data.train_labels, rows)
    run(
        "audit",
        (lambda: plain_audit(*job), lambda: fastncd.audit(*job, n_jobs=1)),
        (("audit", "train.csv"), ("audit", "train.csv", "-o", "out.csv")),
    )


@through
@pytest.mark.parametrize("rows", [100, 10_000])
def test_several_labels(run, dataset, rows):
    data = dataset("cooking")
    texts, joined = write_rows("train.csv", data.train_texts, data.train_labels, rows)
    labels, model = [cell.split("|") for cell in joined], fastncd.MixtureClassifier(n_jobs=1)
    run(
        "fit and predict several labels",
        (lambda: plain_jobs.tag(texts, joined), lambda: model.fit(texts, labels).predict(texts)),
        (("tag", "train.csv"), ("classify", "train.csv", "train.csv", "--label-separator=|")),
    )


@through
@pytest.mark.parametrize("rows", [100, 20_000])
def test_group(run, dataset, rows):
    data = dataset("reddit_titles")
    texts, _ = write_rows("test.csv", data.train_texts, data.train_labels, rows)
    run(
        "20 groups",
        (lambda: plain_jobs.group(texts, 20), lambda: fastncd.group(texts, 20, n_jobs=1)),
        (("group", "test.csv", 20), ("group", "test.csv", "--groups", 20, "-o", "out.csv")),
    )


@pytest.mark.parametrize("through", ["command"])
@pytest.mark.parametrize("test", ["class", "like", "unique"])
@sizes
def test_filter(run, model_file, rows, test):
    part = min(rows, MOST_PLAIN_ROWS) if test == "like" else rows
    queries(rows), queries(part, "few.csv"), queries(100, "target.csv")
    plain, options = {
        "class": ([model_file], ["--model", model_file, "--class", min(load_dataset(CORPUS)[1])]),
        "like": (["target.csv"], ["--like", "target.csv", "-n", 10, "--compressor=gzip"]),
        "unique": ([], ["--unique"]),
    }[test]
    lines = (test, *plain, "few.csv"), ("filter", "test.csv", "-o", "out.csv", *options)
    run(f"filter by {test}", None, lines, part)
