import json
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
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
    letters = np.random.default_rng(0).choice(list(ascii_lowercase), (len(rows), 30))
    texts = [f"{p} {''.join(word)}" for (p, _), word in zip(rows, letters, strict=True)]
    return texts, [label for _, label in rows]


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
        ([(0.9, "a", 58)], "pooled accuracy of 0.95 over all classes: that takes at least 59"),
        ([(0.9, "a", 97), (0.9, "b", 3)], "at any confidence, although the most confident 100.0%"),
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


def test_a_label_is_not_taken_for_a_class_that_is_spelled_otherwise():
    model = NCDClassifier(1).fit(["red wine", "green grass"], ["1.1", "Plant"])
    data = ["red wines", "green grasses", "more red wine"], ["1.10", "plant", "1.1"]
    result = evaluate(model, *data)
    assert (result.accuracy, result.unknown_labels) == (model.score(*data), ["1.10", "plant"])


def test_the_promise_holds_when_each_text_comes_with_five_reference_numbers():
    texts, _ = scripted((0.9, "a", 60))
    texts = [f"{text} ref {10_000 + 5 * n + i}" for n, text in enumerate(texts) for i in range(5)]
    rng, promised = np.random.default_rng(0), 0
    for _ in range(100):
        labels = np.where(rng.random(60) < 0.89, "a", "b").repeat(5)
        promised += evaluate(Scripted(), texts, labels, precision=0.9).coverage is not None
    assert promised <= binom.ppf(0.99, 100, 0.05)


@pytest.mark.parametrize(
    ("method", "options"),
    [("ncd", {}), ("ppm", {}), ("lz77", {"clean": {"stem": True}}), ("tfidf-svm", {})],
)
def test_training_rows_are_left_out_and_counted(method, options):
    model = make_method(method, **options).fit(TEXTS[:80], LABELS[:80])
    asked = {"precision": 0.6, "train": TEXTS[:80] if "-" in method else None}
    fresh = evaluate(model, QUERIES, ANSWERS, **asked)
    mixed = evaluate(model, QUERIES + TEXTS[:50], ANSWERS + LABELS[:50], **asked)
    assert mixed.to_dict() == fresh.to_dict() | {"n_training_rows": 50}
    assert "left out: 50" in str(mixed)
    assert "assumes" not in str(mixed)
    edited = [f"{text} Ref 20391" for text in TEXTS[:50]]
    near = evaluate(model, QUERIES + edited, ANSWERS + LABELS[:50], **asked)
    assert (near.n_near_training_rows, near.min_confidence) == (50, fresh.min_confidence)
    with pytest.raises(ValueError, match="every test text is a training text"):
        evaluate(model, TEXTS[:9], LABELS[:9], **asked)


def test_a_class_gets_its_own_promise_and_the_pooled_one_is_no_precision():
    rows = (0.99, "a", 900), (0.05, "b", 100), (0.3, "b", 30), (0.3, "a", 50)
    pooled = evaluate(Scripted(), *scripted(*rows), precision=0.9)
    words = " ".join(str(pooled).split())
    assert (pooled.coverage, pooled.to_dict()["measure"]) == (1, "pooled accuracy")
    assert "a pooled accuracy of 0.9 over all classes holds" in words
    assert "assumes that the model has seen none of these rows" in words
    own = evaluate(Scripted(), *scripted(*rows), precision=0.9, label="b").threshold
    assert (own.min_confidence, own.observed_precision) == (0.949, 1)
    assert (own.coverage, own.recall) == (100 / 180, 100 / 130)
    never = evaluate(Scripted(), *scripted((0.99, "a", 99)), precision=0.9, label="b")
    assert "too few to prove a precision of 0.9 for the class b" in never.to_html()
    for options in {"label": "c", "precision": 0.9}, {"label": "b"}:
        with pytest.raises(ValueError, match="`label`"):
            evaluate(Scripted(), *scripted(*rows), **options)


def test_top_n_accuracy_equals_scikit_learns_and_the_weakest_class_comes_first():
    model = make_method("tfidf-logistic").fit(TEXTS[:25], LABELS[:25])
    result = evaluate(model, QUERIES, ANSWERS, top=2)
    expected = metrics.top_k_accuracy_score(ANSWERS, model.predict_proba(QUERIES), k=2)
    assert result.recall_at == {1: result.accuracy, 2: expected}
    assert f"Top-2 accuracy: {expected:.4f}" in str(result)
    assert str(result).splitlines()[2].startswith(min(result.classes, key=lambda c: c.f1).label)
    assert evaluate(model, QUERIES, ANSWERS, top=9).recall_at[9] == 1
    voter = NCDClassifier(1).fit(TEXTS, LABELS)
    assert evaluate(voter, QUERIES, ANSWERS, top=5).recall_at[5] < 1


def tags(texts, labels):
    pairs = zip(texts, labels, strict=True)
    return [[label] * (label != "space") + ["my"] * (" my " in text) for text, label in pairs]


@pytest.mark.parametrize("method", ["lz77", "tfidf-svm", "one against the rest"])
def test_several_labels_are_scored_as_scikit_learn_scores_them(method):
    y, truth = tags(TEXTS, LABELS), tags(QUERIES, ANSWERS)
    binary = MultiLabelBinarizer().fit(y).transform
    if method == "one against the rest":
        model = OneVsRestClassifier(NCDClassifier(5)).fit(TEXTS, binary(y))
        predicted = model.predict(QUERIES)
    else:
        model = make_method(method).fit(TEXTS, y)
        predicted = binary(model.predict(QUERIES))
        assert evaluate(model, QUERIES, truth) == evaluate(model, QUERIES, binary(truth))
    truth = binary(truth)
    result = evaluate(model, QUERIES, truth, top=2, precision=0.5)

    assert result.accuracy == metrics.accuracy_score(truth, predicted)
    for average, found in ("micro", result.micro_f1), ("macro", result.macro_f1):
        assert found == pytest.approx(metrics.f1_score(truth, predicted, average=average))
    expected = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    found = [(c.precision, c.recall, c.f1, c.support) for c in result.classes]
    np.testing.assert_allclose(found, np.transpose(expected))
    table = model.predict_proba(QUERIES)
    hits = np.take_along_axis(truth * (table > 0), np.argsort(-table, kind="stable"), axis=1)
    assert result.precision_at == pytest.approx({k: hits[:, :k].mean() for k in (1, 2, 3, 5)})
    assert result.curve[-1].precision == metrics.precision_score(truth, predicted, average="micro")
    assert all(mistake.prediction not in mistake.label for mistake in result.mistakes)
    assert "Micro F1" in result.to_html()


def test_several_labels_with_no_answer_at_all_or_of_the_wrong_shape():
    model = NCDClassifier(1).fit(["red wine", "green grass"], [["drink", "red"], []])
    result = evaluate(model, ["green grasses"], [["red"]], precision=0.9)
    assert (result.micro_f1, result.min_confidence, result.mistakes) == (0, None, [])
    assert "too few" in result.to_html()
    assert json.loads(evaluate(model, ["green grasses"], [[]]).to_json())["accuracy"] == 1
    with pytest.raises(ValueError, match="3 columns for 2 classes"):
        evaluate(model, ["a"], np.array([[0, 1, 0]]))
    with pytest.raises(ValueError, match="fitted on one a text"):
        evaluate(Scripted(), ["0.5"], [["a", "b"]])
