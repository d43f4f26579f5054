"""The default method, --top, --min-confidence and --lines."""

import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from running import TEST, TRAIN, read_csv, refusal, run, write_csv

from fastncd import MixtureClassifier, load, save
from fastncd.methods import make_method
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, ANSWERS = load_sample()


@pytest.fixture(autouse=True)
def _small_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv("train.csv", [("label", "text"), *zip(LABELS[:40], TEXTS, strict=False)])


def saved(method="ppm", **options):
    model = make_method(method, **options).fit(TEXTS[:40], LABELS[:40])
    save(model, "model")
    return model


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.out)))


def feed(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("flags", ["", "--seed 1 -j 1", "--class-weight balanced", "--compact"])
def test_the_default_method_is_the_mixture(flags):
    assert "Fitted mixture" in run("fit", "train.csv", "-o", "model", *flags.split()).err
    assert type(load("model")) is MixtureClassifier
    assert load("model").compact == (flags == "--compact")


@pytest.mark.parametrize(
    "flag",
    [
        *("-k3", "-kauto", "--weights=uniform", "--tie-break=prior", "--compressor=gzip"),
        *("--level=1", "--metric=cdm", "--separator=", "--order=symmetric", "--engine=auto"),
        *("--search=exact", "--neighbors"),
    ],
)
def test_an_option_for_neighbours_implies_ncd(flag):
    implied = run("classify", "train.csv", TEST, flag)
    name = flag[:2] if flag.startswith("-k") else flag.partition("=")[0]
    assert f"Fitted ncd (implied by {name}) on 40 texts" in implied.err
    assert implied.out == run("classify", "train.csv", TEST, flag, "--method", "ncd").out


def test_a_conflict_names_the_option_that_chose_the_method():
    message = refusal("fit", "train.csv", "-o", "model", "--compact", "-k", 3)
    assert "--compact does not apply to ncd, the method that -k implies" in message


@pytest.mark.parametrize("method", ["ncd", "ppm", "mixture", "tfidf-logistic"])
def test_top_lists_the_classes_by_probability(method):
    model = saved(method)
    n_classes = len(model.classes_)
    rows = rows_of(run("predict", "model", TEST, "--top", n_classes + 1))
    assert list(rows[0])[:5] == ["row", "prediction", "confidence", "prediction_2", "confidence_2"]
    assert [row["prediction"] for row in rows] == model.predict(QUERIES).tolist()
    for row, probabilities in zip(rows, model.predict_proba(QUERIES), strict=True):
        ranked = sorted(zip(model.classes_, probabilities, strict=True), key=lambda x: -x[1])
        cells = list(row.values())[1:]
        assert cells[::2] == [label if p else "" for label, p in ranked] + [""]
        assert list(map(float, cells[1::2])) == pytest.approx(
            [p for _, p in ranked] + [0], abs=1e-6
        )


def test_min_confidence_empties_only_the_unsure_predictions():
    whole = rows_of(run("classify", "train.csv", TEST, "--top", 2))
    least = sorted(float(row["confidence"]) for row in whole)[20]
    result = run("classify", "train.csv", TEST, "--top", 2, "--min-confidence", least)
    expected = [
        row | {"prediction": ""} if float(row["confidence"]) < least else row for row in whole
    ]
    assert rows_of(result) == expected
    right = sum(row["prediction"] == answer for row, answer in zip(expected, ANSWERS, strict=True))
    assert "Predicted 40 of 60 rows" in result.err
    assert f"Precision: {right / 40:.4f} ({right} of 40 right)" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--top 0", "--top takes from 1 to 100"),
        ("--top 101", "--top takes from 1 to 100"),
        ("--min-confidence 80", "--min-confidence is a share"),
        ("--min-confidence nan", "--min-confidence is a share"),
        ("--lines --text-column a", "no columns"),
    ],
)
def test_a_bad_option_is_named(flags, message):
    saved()
    assert message in refusal("predict", "model", TEST, *flags.split())


def test_classify_says_which_scored_rows_it_was_trained_on():
    rows = [(LABELS[0], TEXTS[0].replace(" ", "  ")), ("", TEXTS[1]), ("other", QUERIES[0])]
    write_csv("in.csv", [("label", "text"), *rows])
    summary = run("classify", "train.csv", "in.csv").err
    assert "also in the training file: 1." in summary
    assert "Accuracy without them: 0.0000 (0 of 1 right)" in summary
    assert "wrong: 1 ('other')" in summary
    assert "says nothing about new texts" in run("classify", "train.csv", "train.csv").err
    assert "training file" not in run("classify", "train.csv", TEST).err


def test_a_folders_predictions_name_its_files():
    Path("in").mkdir()
    Path("in/note.txt").write_text(TEXTS[0])
    [row] = rows_of(run("classify", "train.csv", "in"))
    assert (row["prediction"], row["name"]) == (LABELS[0], "note.txt")


def test_every_unknown_label_is_counted(monkeypatch):
    saved()
    write_csv("in.csv", [("label", "text"), *((f"new {n % 50}", "a goal") for n in range(120))])
    summary = run("predict", "model", "in.csv").err
    assert "wrong: 120 ('new 0', " in summary
    assert "'new 7' and 42 more)" in summary
    monkeypatch.setattr("fastncd.batch.predicting.MAX_UNKNOWN_LABELS", 20)
    assert "and 12 more, at least)" in run("predict", "model", "in.csv").err


LINES = ["text", f"{LABELS[0]}\ta late goal", '"unclosed, café', "", "a\u2028b\x0cc", "last"]


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_each_line_is_one_whole_text_in_a_pipe_and_in_a_file(monkeypatch, line_break):
    model = saved()
    data = line_break.join(LINES).encode("utf-8-sig")
    Path("in.csv").write_bytes(data)
    feed(monkeypatch, data)
    flags = "--lines", "--keep", "text", "--format", "jsonl"
    piped = run("predict", "model", "-", *flags)
    assert piped == run("predict", "model", "in.csv", *flags)
    rows = [json.loads(line) for line in piped.out.split("\n")[:-1]]
    assert [(row["row"], row["text"]) for row in rows] == list(enumerate(LINES, 1))
    expected = [model.predict([line])[0] if line else None for line in LINES]
    assert [row["prediction"] for row in rows] == expected


def test_an_undecodable_line_does_not_stop_the_others(monkeypatch):
    saved()
    feed(monkeypatch, b"a goal\n" + b"caf\xe9\n" * 50 + b"an oven\n")
    result = run("predict", "model", "-", "--lines")
    assert [row["row"] for row in rows_of(result) if row["prediction"]] == ["1", "52"]
    assert "line 2: not valid UTF-8" in result.err
    assert len(result.err.splitlines()) < 10


@pytest.mark.parametrize("source", ["-", "in.txt"])
def test_an_oversized_line_gets_an_answer_too(monkeypatch, source):
    saved()
    for name, module in sys.modules.copy().items():
        if name.startswith("fastncd.io") and hasattr(module, "MAX_TEXT_BYTES"):
            monkeypatch.setattr(module, "MAX_TEXT_BYTES", 1 << 20)
    data = b"a goal\n" + b"x" * (3 << 20) + b"\nan oven\n"
    feed(monkeypatch, data)
    Path("in.txt").write_bytes(data)
    result = run("predict", "model", source, "--lines")
    assert [bool(row["prediction"]) for row in rows_of(result)] == [True, False, True]
    assert "line 2" in result.err


def test_a_line_is_answered_while_the_pipe_is_open():
    model = saved()
    command = [sys.executable, "-m", "fastncd", "predict", "model", "-", "--lines"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with ThreadPoolExecutor(1) as pool, subprocess.Popen(command, **pipes) as server:
        assert pool.submit(server.stdout.readline).result(60) == "row,prediction,confidence\n"
        for row, text in enumerate(QUERIES[:3], 1):
            print(text, file=server.stdin, flush=True)
            answer = pool.submit(server.stdout.readline).result(60)
            assert answer.startswith(f"{row},{model.predict([text])[0]},")
    assert server.returncode == 0


def test_a_compact_model_predicts_without_the_slow_imports():
    run("fit", TRAIN, "-o", "model", "--compact")
    assert not any(text[:60].encode() in Path("model").read_bytes() for text in TEXTS)
    command = [sys.executable, "-X", "importtime", "-m", "fastncd", "predict", "model", TEST]
    done = subprocess.run([*command, "-o", "out.csv"], capture_output=True, text=True, check=True)
    assert {"sklearn", "scipy", "rich", "pyarrow", "pandas"}.isdisjoint(done.stderr.split())
    assert [row["prediction"] for row in read_csv("out.csv")] == load("model").predict(
        QUERIES
    ).tolist()
