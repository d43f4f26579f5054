"""``predict`` and ``classify`` with several labels a text."""

import io
import json
import sys

import pytest
from running import read_csv, run, write_csv
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from fastncd import NCDClassifier, save
from fastncd.sample import load_sample


def tagged(texts, labels):
    """Texts with two topics, one or, for every tenth, none."""
    pairs = [
        (f"{a} {b}", sorted({x, y})) for a, b, x, y in zip(*shifted(texts, labels), strict=True)
    ]
    singles = [
        (text, [label] * bool(n % 10))
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    return map(list, zip(*pairs[::2], *singles, strict=True))


def shifted(texts, labels):
    return texts[7:], texts[:-7], labels[7:], labels[:-7]


SAMPLE = load_sample()
TEXTS, LABELS = tagged(SAMPLE[0][:80], SAMPLE[1][:80])
QUERIES, ANSWERS = tagged(SAMPLE[2][:30], SAMPLE[3][:30])


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, texts, labels in ("train.csv", TEXTS, LABELS), ("test.csv", QUERIES, ANSWERS):
        write_csv(name, [("label", "text"), *zip(map("|".join, labels), texts, strict=True)])
    fitted = NCDClassifier(5).fit(TEXTS, LABELS)
    save(fitted, "model")
    return fitted


def answers(*arguments):
    return list(map(json.loads, run(*arguments, "--format", "jsonl").out.splitlines()))


def test_the_prediction_is_a_list_in_every_format(model):
    parquet = pytest.importorskip("pyarrow.parquet")
    labels, probabilities = model.predict_labels(QUERIES)
    assert max(map(len, labels)) > 1
    rows = answers("predict", "model", "test.csv")
    assert [row["prediction"] for row in rows] == labels
    assert [row["confidence"] for row in rows] == [
        pytest.approx(p, abs=1e-6) for p in probabilities
    ]
    run("predict", "model", "test.csv", "-o", "out.parquet")
    assert parquet.read_table("out.parquet").to_pylist() == rows
    run("predict", "model", "test.csv", "-o", "out.csv")
    assert [(row["prediction"], row["confidence"]) for row in read_csv("out.csv")] == [
        ("|".join(row["prediction"]), "|".join(map(str, row["confidence"]))) for row in rows
    ]


def test_the_summary_gives_the_micro_f1(model):
    binary = MultiLabelBinarizer().fit(LABELS).transform
    expected = f1_score(binary(ANSWERS), binary(model.predict(QUERIES)), average="micro")
    summary = f"Micro F1: {expected:.4f}."
    assert summary in run("predict", "model", "test.csv").err
    assert summary in run("classify", "train.csv", "test.csv", "-k5", "--label-separator=|").err


@pytest.mark.parametrize("neighbors", [[], ["--neighbors"]])
def test_top_and_min_confidence_choose_the_labels(model, neighbors):
    rows = answers("predict", "model", "test.csv", "--top=2", "--min-confidence=0.15", *neighbors)
    for row, shares in zip(rows, model.predict_proba(QUERIES), strict=True):
        ranked = sorted(zip(model.classes_, shares, strict=True), key=lambda pair: -pair[1])
        assert row["prediction"] == [label for label, share in ranked[:2] if share >= 0.15]
    rows = answers("predict", "model", "test.csv", "--min-confidence=0.7", *neighbors)
    for row, *chosen in zip(rows, *model.predict_labels(QUERIES), strict=True):
        assert row["prediction"] == [label for label, p in zip(*chosen, strict=True) if p >= 0.7]


def test_lines_get_lists_and_a_blank_one_gets_nothing(model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{QUERIES[0]}\n\n".encode())))
    rows = answers("predict", "model", "-", "--lines")
    assert [row["prediction"] for row in rows] == [*model.predict(QUERIES[:1]), None]


def test_one_classifier_a_label_predicts_its_columns():
    matrix = MultiLabelBinarizer().fit_transform(LABELS)
    model = OneVsRestClassifier(NCDClassifier(3)).fit(TEXTS, matrix)
    save(model, "model")
    rows = answers("predict", "model", "test.csv")
    expected = [shares.nonzero()[0].tolist() for shares in model.predict_proba(QUERIES) > 0.5]
    assert [sorted(row["prediction"]) for row in rows] == expected
