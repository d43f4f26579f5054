import json
from pathlib import Path

import numpy as np
import pytest
from running import TEST, TRAIN, read_csv, refusal, run, write_csv

from fastncd import MixtureClassifier, NCDClassifier, evaluate, load, save
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, ANSWERS = load_sample()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, labels, texts):
    write_csv(path, [("label", "text"), *zip(labels, texts, strict=True)])


def scores(*arguments):
    return json.loads(run("evaluate", "model", *arguments, "--json").out)


@pytest.mark.parametrize("label", [None, "space"])
def test_the_threshold_gives_its_coverage_in_predict(label):
    model = MixtureClassifier().fit(TEXTS[:80], LABELS[:80])
    save(model, "model")
    texts = TEXTS[80:] + [text[::-1][:30] for text in QUERIES]
    labels = LABELS[80:] + ["other"] * len(QUERIES)
    write("test.csv", labels, texts)
    options = "test.csv", "--precision", 0.75, *["--class", "Space"] * bool(label)
    found = scores(*options)
    assert found == json.loads(
        evaluate(model, texts, labels, precision=0.75, label=label).to_json()
    )

    advice = run("evaluate", "model", *options).out.split()[-2:]
    run("predict", "model", "test.csv", "-o", "out.csv", *advice)
    kept = np.array([row["prediction"] for row in read_csv("out.csv")])
    kept = kept[meant := model.predict(texts) == (label or model.predict(texts))]
    assert np.mean(kept != "") == found["coverage"]
    assert np.mean((kept == np.array(labels)[meant])[kept != ""]) == found["observed_precision"]


def test_the_training_file_names_the_rows_to_leave_out():
    run("fit", TRAIN, "-o", "model", "--method", "tfidf-svm")
    write("mixed.csv", ANSWERS + LABELS[:40], QUERIES + TEXTS[:40])
    assert scores("mixed.csv", "--train", TRAIN) == scores(TEST) | {"n_training_rows": 40}


def test_incomplete_rows_are_left_out_and_a_report_is_written():
    save(NCDClassifier(1).fit(["red wine", "green grass"], ["drink", "plant"]), "model")
    write("test.csv", ["", "drink", "Drink", "drink"], ["red", "", "red wines", "green grasses"])
    found = scores("test.csv", "--report", "report.html")
    assert (found["n_texts"], found["accuracy"], found["mistakes"][0]["row"]) == (2, 0.5, 4)
    page = Path("report.html").read_text("utf-8")
    assert all(part in page for part in ("Confusion matrix", "coverage", "<svg", "green grasses"))


def test_several_labels_from_file_to_scores():
    truth = [[label, "all"] if row else [] for row, label in enumerate(ANSWERS)]
    write("train.csv", [f"{label}|all" for label in LABELS], TEXTS)
    write("test.csv", map("|".join, truth), QUERIES)
    run("fit", "train.csv", "-o", "model", "--method", "lz77", "--label-separator", "|")
    expected = evaluate(load("model"), QUERIES, truth, top=2).to_json()
    assert scores("test.csv", "--label-separator", "|", "--top", 2) == json.loads(expected)


def test_refusals(monkeypatch):
    save(NCDClassifier(1).fit(TEXTS, LABELS), "model")
    write_csv("plain.csv", [["text"], ["a"]])
    for arguments, message in [
        (["plain.csv"], "label"),
        ([TRAIN], "every test text is a training text"),
        ([TEST, "--precision", 95], "--precision is a share"),
        ([TEST, "--class", "space"], "give --precision too"),
        ([TEST, "--precision", 0.9, "--class", "spice"], "--class is 'spice', but"),
        ([TEST, "--top", 0], "--top must be at least 1"),
        ([TEST, "--train", "absent.csv"], "absent.csv"),
        ([TEST, "--report", "model"], "refusing to write"),
    ]:
        assert message in refusal("evaluate", "model", *arguments)
    monkeypatch.setattr("fastncd.evaluation.MAX_ROWS", 59)
    assert "over 59" in refusal("evaluate", "model", TEST)
