"""The mixture with several labels a text."""

import pickle
import random

import numpy as np
import pytest
from scipy.sparse import csr_matrix, issparse
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from fastncd import MixtureClassifier, load, save
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, TRUTH = load_sample()
BINARIZER = MultiLabelBinarizer().fit([LABELS])


def joined(texts, labels, count):
    """Texts of none, one or two of the sample's rows, and their labels."""
    draw, rows = random.Random(0), list(zip(texts, labels, strict=True))
    parts = [draw.sample(rows, draw.choice([0, 1, 1, 2, 2])) for _ in range(count)]
    return (
        [" ".join(text for text, _ in part) or f"hello number {draw.random()}" for part in parts],
        [sorted({label for _, label in part}) for part in parts],
    )


X, Y = joined(TEXTS, LABELS, 300)
NEW_X, NEW_Y = joined(QUERIES, TRUTH, 200)


@pytest.fixture(scope="module")
def model():
    return MixtureClassifier().fit(X, Y)


def test_it_finds_the_labels_and_leaves_other_texts_without(model):
    predicted = model.predict(NEW_X)
    assert f1_score(*map(BINARIZER.transform, (NEW_Y, predicted)), average="micro") > 0.6
    assert all(not given for given, own in zip(predicted, NEW_Y, strict=True) if not own)


@pytest.mark.parametrize("form", [np.array, csr_matrix])
def test_a_matrix_gives_the_same_answers_as_a_matrix(model, form):
    predicted = MixtureClassifier().fit(X, form(BINARIZER.transform(Y))).predict(NEW_X)
    assert issparse(predicted) == (form is csr_matrix)
    assert (csr_matrix(predicted).toarray() == BINARIZER.transform(model.predict(NEW_X))).all()


def test_a_label_is_predicted_when_its_score_is_positive(model):
    labels, probabilities = model.predict_labels(NEW_X)
    assert (BINARIZER.transform(labels) == (model.decision_function(NEW_X) > 0)).all()
    for row, given, shares in zip(model.predict_proba(NEW_X), labels, probabilities, strict=True):
        assert shares == row[model.classes_.searchsorted(given)].tolist() == sorted(shares)[::-1]
    by_byte, biases = model.contributions(NEW_X[0], [1])
    assert by_byte.sum() + biases[0] == pytest.approx(
        model.decision_function(NEW_X)[0, 1], abs=1e-3
    )


def test_copies_threads_and_row_order_give_the_same_numbers(model, tmp_path):
    save(model, tmp_path / "model")
    backwards = MixtureClassifier(n_jobs=3).fit(X[::-1], Y[::-1])
    for other in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), backwards:
        assert other.predict_labels(NEW_X) == model.predict_labels(NEW_X)


def test_a_column_of_zeros_is_never_predicted():
    matrix = np.c_[BINARIZER.transform(Y), np.zeros(len(Y), int)]
    assert not MixtureClassifier().fit(X, matrix).predict(X)[:, -1].any()


def test_real_tags_are_calibrated_and_rare_ones_are_predicted(corpus):
    (texts, tags), (queries, truth) = (corpus("cooking", part) for part in ("train", "test"))
    model = MixtureClassifier().fit(texts, [row.split("|") for row in tags])
    binarizer = MultiLabelBinarizer(classes=model.classes_).fit([])
    known = binarizer.transform([set(row.split("|")) & set(model.classes_) for row in truth])
    probabilities = model.predict_proba(queries)
    for least, most in (0.05, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1):
        chosen = (least < probabilities) & (probabilities <= most)
        assert known[chosen].mean() == pytest.approx(probabilities[chosen].mean(), abs=0.08)
    rare = np.isin(known.sum(axis=0), [1, 2, 3])
    assert binarizer.transform(model.predict(queries))[:, rare][known[:, rare] == 1].mean() > 0.25
