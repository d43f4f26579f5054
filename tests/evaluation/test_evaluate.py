import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastncd import NCDClassifier, evaluate, evaluation
from fastncd.methods import make_method
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, ANSWERS = load_sample()


class Scripted:
    """A model of the classes "a" and "b" that reads the probability of "a" off the text."""

    classes_ = np.array(["a", "b"], object)

    def predict_proba(self, X):
        first = np.array([float(text.split()[0]) for text in X])
        return np.column_stack([first, 1 - first])


def scripted(*groups):
    """Distinct texts and their labels, from (probability of "a", label, rows) triples."""
    rows = [(p, label) for p, label, count in groups for _ in range(count)]
    return [f"{p} row {n}" for n, (p, _) in enumerate(rows)], [label for _, label in rows]


@pytest.mark.parametrize("method", ["ncd", "ppm", "mixture", "tfidf-svm", "own pipeline"])
def test_scores_equal_scikit_learns(method):
    own = make_pipeline(TfidfVectorizer(preprocessor=str.lower), LogisticRegression())
    model = (own if method == "own pipeline" else make_method(method)).fit(TEXTS[:30], LABELS[:30])
    result, predicted = evaluate(model, QUERIES, ANSWERS), model.predict(QUERIES)
    right = predicted == np.array(ANSWERS)

    assert result.accuracy == metrics.accuracy_score(ANSWERS, predicted) < 1
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    assert result.interval == pytest.approx(interval)
    assert result.macro_f1 == pytest.approx(metrics.f1_score(ANSWERS, predicted, average="macro"))
    expected = metrics.precision_recall_fscore_support(ANSWERS, predicted, zero_division=0)
    found = [(c.precision, c.recall, c.f1, c.support) for c in result.classes]
    np.testing.assert_allclose(found, np.transpose(expected))

    labels = [c.label for c in result.classes]
    matrix = np.zeros((len(labels), len(labels)), int)
    for cell in result.confusions:
        matrix[labels.index(cell.label), labels.index(cell.prediction)] = cell.count
    assert matrix.tolist() == metrics.confusion_matrix(ANSWERS, predicted).tolist()

    confidence = model.predict_proba(QUERIES).max(axis=1).round(6)
    accuracy, mean = calibration_curve(right, confidence, n_bins=10)
    found = [(b.accuracy, b.confidence) for b in result.calibration]
    np.testing.assert_allclose(found, np.transpose([accuracy, mean]), atol=1e-6)
    assert result.curve[-1].precision == result.accuracy


def test_calibration_error_weighs_each_bin_by_its_rows():
    data = scripted((0.95, "a", 30), (0.65, "a", 4), (0.65, "b", 6))
    assert evaluate(Scripted(), *data).calibration_error == pytest.approx((1.5 + 2.5) / 40)


def test_a_label_that_the_model_lacks_must_be_declined():
    known = (0.99, "a", 200), (0.6, "a", 100)
    assert evaluate(Scripted(), *scripted(*known), precision=0.95).coverage == 1
    result = evaluate(Scripted(), *scripted(*known, (0.7, "other", 100)), precision=0.95)
    assert (result.min_confidence, result.coverage, result.accuracy) == (0.989, 0.5, 0.75)
    assert (result.unknown_labels, result.threshold.unknown_accepted) == (["other"], 0)
    assert "lacks: 100 ('other')" in str(result)


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        ([(0.9, "a", 58)], "too few to prove a precision of 0.95: that takes at least 59"),
        ([(0.9, "a", 97), (0.9, "b", 3)], "too few to prove a precision of 0.95 at any"),
        ([(0.9, "a", 900), (0.9, "b", 100)], "does not reach"),
    ],
)
def test_it_says_why_there_is_no_threshold(groups, words):
    result = evaluate(Scripted(), *scripted(*groups), precision=0.95)
    assert (result.min_confidence, result.coverage) == (None, None)
    assert words in " ".join(str(result).split())


def test_pasting_the_rows_in_again_proves_nothing_more():
    texts, labels = scripted((0.9, "a", 30))
    once, often = (evaluate(Scripted(), texts * n, labels * n, precision=0.95) for n in (1, 9))
    assert (often.interval, often.min_confidence) == (pytest.approx(once.interval), None)
    assert "count as 30" in str(often)


def test_columns_integer_labels_and_progress():
    codes = {label: number for number, label in enumerate(sorted(set(LABELS)))}
    model = NCDClassifier(1).fit(TEXTS, [codes[label] for label in LABELS])
    frame = pd.DataFrame({"text": QUERIES * 3, "label": [codes[a] for a in ANSWERS] * 3})[::-1]
    calls = []
    result = evaluate(model, frame["text"], frame["label"], progress=lambda *a: calls.append(a))
    assert result.accuracy == model.score(frame["text"], frame["label"])
    assert calls == [(64, 180), (128, 180), (180, 180)]
    as_strings = evaluate(model, frame["text"], frame["label"].astype(str))
    assert json.loads(as_strings.to_json()) == json.loads(result.to_json())
    assert len(repr(result)) < 100


def test_users_text_stays_text():
    label = "<script>$x$\x1b[2J"
    result = evaluate(Scripted(), ["0.9 <img src=x>", "0.2"], [label, "b"], precision=0.5)
    for shown in result.to_html(label), result._repr_html_(), str(result):
        assert "\x1b" not in shown
    for page in result.to_html(label), result._repr_html_():
        assert "<script" not in page
        assert "<img" not in page
        assert "&lt;script&gt;" in page


def test_bad_arguments_are_named(monkeypatch):
    for precision in 95, 1, 0, float("nan"), "0.9":
        with pytest.raises(ValueError, match="share between 0 and 1"):
            evaluate(Scripted(), ["0.5"], ["a"], precision=precision)
    with pytest.raises(ValueError, match="2 texts but 1 label"):
        evaluate(Scripted(), ["0.5", "0.6"], ["a"])
    with pytest.raises(ValueError, match="not fitted"):
        evaluate(NCDClassifier(), QUERIES, ANSWERS)
    with pytest.raises(TypeError, match="probabilities"):
        evaluate(make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS, LABELS), QUERIES, ANSWERS)
    monkeypatch.setattr(evaluation, "MAX_ROWS", 10)
    for count in 0, 11:
        with pytest.raises(ValueError, match="from 1 to 10 texts"):
            evaluate(Scripted(), ["0.5"] * count, ["a"] * count)
