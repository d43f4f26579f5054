import csv
import gzip
import io
import itertools
import json
import os
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from running import TEST, TRAIN, attempt, read_csv, refusal, run, write_csv

from fastncd import NCDClassifier, NearestNeighbors, load, save
from fastncd._native import COMPRESSORS, ENGINES, METRICS, ORDERS
from fastncd.baselines.names import FEATURES, MODELS
from fastncd.cli import COMMANDS, terminal
from fastncd.distance import corpus
from fastncd.methods import METHODS, make_method
from fastncd.preprocessing import STEPS
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, ANSWERS = load_sample()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python_ncd(x, y):
    cx, cy, cxy = (len(gzip.compress(data)) for data in (x, y, x + b" " + y))
    return (cxy - min(cx, cy)) / max(cx, cy)


def test_classify_agrees_with_the_gzip_loop():
    result = run("classify", TRAIN, TEST, "-o", "out.csv", "-k", 1, "--neighbors")
    matrix = np.array([[python_ncd(q.encode(), t.encode()) for t in TEXTS] for q in QUERIES])
    rows = read_csv("out.csv")
    assert list(rows[0])[:3] == ["row", "prediction", "confidence"]
    assert [int(row["row"]) for row in rows] == list(range(1, len(QUERIES) + 1))
    for row, distances in zip(rows, matrix, strict=True):
        # Rows at the same distance share the vote.
        nearest = Counter(np.array(LABELS)[distances == distances.min()])
        assert nearest[row["prediction"]] == max(nearest.values())
    assert [int(row["neighbor_rows"]) - 1 for row in rows] == matrix.argmin(axis=1).tolist()
    assert [float(row["neighbor_distances"]) for row in rows] == matrix.min(axis=1).tolist()
    right = sum(row["prediction"] == answer for row, answer in zip(rows, ANSWERS, strict=True))
    assert f"Accuracy: {right / len(rows):.4f} ({right} of {len(rows)} right)" in result.out
    assert os.listdir() == ["out.csv"]


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        (
            "-k 4 --weights uniform --tie-break random --seed 3 --metric cdm",
            {"n_neighbors": 4, "weights": "uniform", "tie_break": "random"}
            | {"random_state": 3, "metric": "cdm"},
        ),
        (
            "-k auto --compressor zlib --level 1 --separator :: --order symmetric --engine flate2",
            {"compressor": "zlib", "level": 1, "separator": "::", "order": "symmetric"}
            | {"engine": "flate2"},
        ),
        (
            "-k 3 --search index --candidates 9 --class-weight balanced -j 1",
            {"n_neighbors": 3, "search": "index", "candidates": 9}
            | {"class_weight": "balanced", "n_jobs": 1},
        ),
    ],
)
def test_options_reach_the_classifier(flags, parameters):
    expected = NCDClassifier(**parameters).fit(TEXTS[:60], LABELS[:60])
    write_csv("train.csv", [("label", "text"), *zip(LABELS[:60], TEXTS, strict=False)])
    run("fit", "train.csv", "-o", "model", *flags.split())
    assert load("model").get_params() == expected.get_params()
    rows = list(csv.DictReader(io.StringIO(run("predict", "model", TEST).out)))
    assert [row["prediction"] for row in rows] == expected.predict(QUERIES).tolist()
    confidence = [float(row["confidence"]) for row in rows]
    assert confidence == pytest.approx(expected.predict_proba(QUERIES).max(axis=1), abs=1e-6)


# Each kind of features and each model of the baselines occurs once.
BASELINES = [f"{f}-{m}" for f, m in zip(FEATURES, itertools.cycle(MODELS[::-1]))]


@pytest.mark.parametrize("method", [*(m for m in METHODS if not METHODS[m].baseline), *BASELINES])
def test_every_method_fits_saves_and_predicts(method):
    texts, labels = TEXTS[::12], LABELS[::12]
    write_csv("train.csv", [("label", "text"), *zip(labels, texts, strict=True)])
    flags, options = ["--method", method, "--clean", "lowercase,stem"], {}
    if method.startswith("vectors"):
        rng = np.random.default_rng(0)
        words = sorted({word for text in texts for word in text.lower().split() if word.isascii()})
        rows = [(word, *rng.normal(size=5)) for word in words]
        np.savetxt("vectors.txt", rows, fmt="%s")
        flags, options = [*flags, "--vectors", "vectors.txt"], {"vectors": "vectors.txt"}
    model = make_method(method, clean={"lowercase": True, "stem": True}, **options)
    expected = model.fit(texts, labels).predict(QUERIES).tolist()

    in_one_step = run("classify", "train.csv", TEST, *flags).out
    run("fit", "train.csv", "-o", "model", *flags)
    if options:
        os.remove("vectors.txt")
    assert run("predict", "model", TEST).out == in_one_step
    assert [row["prediction"] for row in csv.DictReader(io.StringIO(in_one_step))] == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method magic", "unknown method 'magic'.*mixture"),
        ("--method tfidf-svm -k 3", "-k does not apply to tfidf-svm"),
        ("--method tfidf-knn --metric cdm", "--metric does not apply"),
        ("--method lz77 --compressor bz2", "--compressor does not apply"),
        ("--method tfidf-nb --neighbors", "--neighbors applies"),
        ("--param C=3", "--param C does not apply"),
        ("--candidates 5", "--search index"),
        ("--search index --compressor bz2", "bz2"),
        ("-k 0", "-k takes"),
        ("-k 9999", "only 240"),
        ("--weights heavy", "linear"),
        ("--keep nothing", "no column 'nothing'.*--keep"),
        ("-o out.xlsx", "csv, tsv, jsonl and parquet"),
        ("-o nowhere/out.csv", "does not exist"),
        ("-o .", "is a folder"),
    ],
)
def test_a_bad_option_is_named(flags, message):
    assert re.search(message, refusal("classify", TRAIN, TEST, *flags.split()))
    assert os.listdir() == []


def test_a_row_with_no_text_keeps_its_place():
    write_csv("train.csv", [("label", "text"), ("", ""), ("a", "red wine"), ("b", "green grass")])
    write_csv(
        "in.csv", [("text", "label"), ("green grass", "B"), (), (" ", "a"), ("red wine", "z")]
    )
    run("fit", "train.csv", "-o", "model", "-k", 1)
    result = run("predict", "model", "in.csv", "--neighbors", "--format", "jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["row"], row["prediction"], row["neighbor_rows"]) for row in rows] == [
        (1, "b", [3]),
        (2, None, None),
        (3, None, None),
        (4, "a", [2]),
    ]
    assert "empty prediction: 2" in result.err
    assert "1 of 2 right" in result.err
    assert "not a training class, so any prediction is wrong: 1 ('z')" in result.err


def test_only_csv_and_tsv_guard_against_formulas():
    cells = ["=1+1", "@x", "+cmd", "-1+1", "\t=x", " =x", "-1", "+2.5e3", "a\rb", 'a"\n,b', "é\x1b"]
    write_csv("in.csv", [("text", "=name", "row"), *(("red", cell, 0) for cell in cells)])
    save(NCDClassifier().fit(["red"], ["=label"]), "model")
    for name in ("o.csv", "o.tsv.gz", "o.jsonl", "o.parquet"):
        run("predict", "model", "in.csv", "-o", name, "--keep", "=name,row")

    rows = read_csv("o.csv")
    assert list(rows[0]) == ["row", "prediction", "confidence", "'=name", "input_row"]
    assert [row["'=name"] for row in rows] == [f"'{cell}" for cell in cells[:6]] + cells[6:]
    assert rows[0]["prediction"] == "'=label"
    with gzip.open("o.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        assert list(csv.DictReader(file, delimiter="\t")) == rows
    with open("o.jsonl", "rb") as file:
        records = list(map(json.loads, file))
    assert [(r["=name"], r["prediction"]) for r in records] == [(c, "=label") for c in cells]
    assert pq.read_table("o.parquet").to_pylist() == records


def test_kept_columns_and_labels_keep_their_types():
    kept = {
        "id": pa.array([7, None], pa.int32()),
        "score": pa.array([-0.5, 1], pa.float32()),
        "when": pa.array([1, 2], pa.timestamp("ms")),
        "tags": pa.array([["a"], []]),
    }
    kind = pa.array(["x", "y"]).dictionary_encode()
    pq.write_table(pa.table({"text": ["red", None], "kind": kind, **kept}), "in.parquet")
    save(NCDClassifier().fit(["red"], [-1]), "model")
    for name in ("o.parquet", "o.jsonl", "o.csv"):
        run("predict", "model", "in.parquet", "-o", name, "--keep", "id,score,when,tags,kind")
    table = pq.read_table("o.parquet")
    assert table.select(list(kept)).equals(pa.table(kept))
    assert table["prediction"].to_pylist() == [-1, None]
    with open("o.jsonl", "rb") as file:
        first = json.loads(next(file))
    assert (first["id"], first["tags"], first["kind"], first["prediction"]) == (7, ["a"], "x", -1)
    assert (read_csv("o.csv")[0]["score"], read_csv("o.csv")[0]["prediction"]) == ("-0.5", "-1")


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl", "o.parquet"])
def test_a_file_with_no_rows_gives_one_with_none(name):
    write_csv("in.csv", [["text"]])
    assert "0 of 0 rows" in run("classify", TRAIN, "in.csv", "-k", 1, "-o", name).out
    assert os.path.exists(name)


def test_writing_over_an_input_is_refused():
    write_csv("in.csv", [("label", "text"), ("a", "b"), ("c", "d")])
    run("fit", "in.csv", "-o", "model.csv")
    os.link("in.csv", "alias.csv")
    os.mkdir("folder")
    before = {name: os.stat(name).st_mtime_ns for name in os.listdir()}
    for arguments in (
        ("classify", "in.csv", TEST, "-o", "./in.csv"),
        ("classify", TRAIN, "in.csv", "-o", "alias.csv"),
        ("classify", TRAIN, "folder", "-o", "folder/out.csv"),
        ("predict", "model.csv", TEST, "-o", "model.csv"),
        ("fit", "in.csv", "-o", "in.csv"),
    ):
        assert "refusing to write" in refusal(*arguments)
    assert {name: os.stat(name).st_mtime_ns for name in os.listdir()} == before


def test_escape_codes_in_a_message_stay_text():
    message = refusal("classify", "\x1b[2J[bold].csv", TEST)
    assert "\x1b" not in message
    assert r"\x1b[2J[bold].csv" in message


def test_distances_between_a_table_and_a_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("fastncd.batch.matrix._BLOCK_BYTES", 50)
    files = {"a/z.bin": bytes(range(256)), "b.txt": b"red wine\r\n", "c.txt": b""}
    for name, data in files.items():
        (tmp_path / "d" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "d" / name).write_bytes(data)
    rows = ["red red wine", "", "café", "green grass", "tea"]
    write_csv("a.csv", [["text"], *zip(rows)])

    run("distances", "a.csv", "d", "-o", "m.npy", "--names", "names.json")
    expected = [[python_ncd(row.encode(), data) for data in files.values()] for row in rows]
    assert np.load("m.npy", mmap_mode="r").tolist() == expected
    names = json.loads((tmp_path / "names.json").read_text())
    assert names == {"rows": [1, 2, 3, 4, 5], "columns": list(files)}

    run("distances", "d", "-o", "m.npy", "--dtype", "float32")
    square = [[python_ncd(x, y) for y in files.values()] for x in files.values()]
    np.testing.assert_array_equal(np.load("m.npy"), np.float32(square), strict=True)


def test_a_stopped_matrix_is_carried_on(monkeypatch):
    monkeypatch.setattr("fastncd.batch.matrix._BLOCK_BYTES", 20 * 60 * 8)
    monkeypatch.setattr("fastncd.batch.checkpoint._SAVE_EVERY", 0)
    measure, blocks = corpus.Corpus.distances, []

    def stop_at_the_third(self, rows, **options):
        blocks.append(rows)
        if len(blocks) == 3:
            raise KeyboardInterrupt
        return measure(self, rows, **options)

    monkeypatch.setattr(corpus.Corpus, "distances", stop_at_the_third)
    assert attempt("distances", TEST, "-o", "m.npy").status == 130
    assert not os.path.exists("m.npy")
    run("distances", TEST, "-o", "m.npy", "--jobs", 1)
    assert blocks[3:] == blocks[2:3]
    assert np.array_equal(np.load("m.npy"), measure(corpus.Corpus(QUERIES), QUERIES))
    assert os.listdir() == ["m.npy"]


def test_a_matrix_larger_than_the_disk_is_refused(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 100}))
    assert "60 x 60 matrix needs" in refusal("distances", TEST, "-o", "m.npy")
    assert os.listdir() == []


def test_recall_is_the_librarys():
    expected = NearestNeighbors(search="index", candidates=12).fit(TEXTS).recall(QUERIES)
    run("fit", TRAIN, "-o", "model", "-k", 1)
    for references in (TRAIN, "model"):
        assert f"Recall: {expected:.4f}" in run("recall", references, TEST, "--candidates", 12).out


@pytest.mark.parametrize(
    ("seconds_a_batch", "search", "told"), [(60, "exact", 1), (60, "index", 0), (0.01, "exact", 0)]
)
def test_a_long_exact_run_names_the_index(monkeypatch, seconds_a_batch, search, told):
    clock = type("Clock", (), {"monotonic": itertools.count(0, seconds_a_batch).__next__})
    monkeypatch.setattr(terminal, "time", clock)
    monkeypatch.setattr("fastncd.batch.predictor.Predictor.max_rows", 2)
    result = run("classify", TRAIN, TEST, "-k", 1, "--search", search)
    assert result.err.count("minutes. --search index") == told


def test_a_terminal_gets_a_bar_with_the_time_left(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.progress_bar("[bold]Work") as update:
        update(1, 2)
    assert all(part in screen.getvalue() for part in ("[bold]Work", "50%", "left"))


def test_help_names_every_choice():
    assert all(name in run("--help").out for name in COMMANDS)
    words = "".join(run("classify", "--help").out.split())
    choices = *COMPRESSORS, *METRICS, *ORDERS, *ENGINES, "exact", "index"
    assert [name for name in (*choices, *STEPS) if name not in words] == []
    assert attempt("--version").out.startswith("fastncd ")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fastncd", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert {"sklearn", "scipy", "rich", "pyarrow", "filelock", "chardet"}.isdisjoint(imports)


def test_a_pipe_in_and_a_pipe_out():
    command = [sys.executable, "-m", "fastncd", "classify", TRAIN, "-", "-k", "1", "--keep", "text"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, input="café\n".encode(), capture_output=True, env=ascii_only)
    assert done.stdout.decode().endswith(",1.0,café\n"), done.stderr


def test_neighbour_commands_do_not_import_scikit_learn(tmp_path):
    model, out = tmp_path / "model.ncd", tmp_path / "out.csv"
    commands = [
        ("classify", TRAIN, TEST, "-o", out, "--method", "ncd"),
        ("fit", TRAIN, "-o", model, "--method", "lz77"),
        ("predict", model, TEST, "-o", out),
        ("explain", model, "a late goal"),
        ("recall", model, TEST),
        ("search", TRAIN, TEST),
    ]
    for command in commands:
        python = [sys.executable, "-X", "importtime", "-m", "fastncd"]
        imports = subprocess.run([*python, *map(str, command)], capture_output=True, check=True)
        assert b"numpy" in imports.stderr
        assert b"sklearn" not in imports.stderr
        assert b"scipy" not in imports.stderr
    assert type(load(model)) is NCDClassifier


def test_a_headerless_input_with_its_text_first_is_refused(tmp_path):
    (tmp_path / "in.tsv").write_text("".join(f"a late goal, {n}\tfootball\n" for n in range(9)))
    assert "not in the first column" in refusal("classify", TRAIN, "in.tsv")
    assert "labels are not in the first column" in refusal("distances", "in.tsv", "-o", "m.npy")
    assert "also a text column" in refusal("classify", TRAIN, "in.tsv", "--text-column", 1)
    run("fit", TRAIN, "-o", "model", "-k", 1)
    assert "of 9 right" in run("predict", "model", "in.tsv", "--text-column", 1).err
