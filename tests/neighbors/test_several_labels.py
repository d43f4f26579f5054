"""`NCDClassifier` with several labels a text."""

import pickle
import random

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from fastncd import NCDClassifier, load, save
from fastncd._base.pipelines import is_multilabel
from fastncd.neighbors import classifier

PHRASES = {
    "billing": "my card was charged twice",
    "delivery": "the parcel never arrived",
    "login": "I forgot the password",
    "refund": "please return our money",
}


def tickets(count, seed):
    draw = random.Random(seed)
    labels = [sorted(draw.sample(list(PHRASES), draw.randrange(3))) for _ in range(count)]
    texts = [
        f"{' and '.join(map(PHRASES.get, own)) or 'thanks, just saying hello'} {draw.random():.5f}"
        for own in labels
    ]
    return texts, labels


TEXTS, LABELS = tickets(150, 0)
QUERIES, TRUTH = tickets(30, 1)
BINARIZER = MultiLabelBinarizer().fit(LABELS)
MATRIX = BINARIZER.transform(LABELS)


def test_it_finds_the_labels_and_the_texts_that_have_none():
    model = NCDClassifier().fit(TEXTS, LABELS)
    assert is_multilabel(model)
    assert [sorted(labels) for labels in model.predict(QUERIES)] == TRUTH
    assert model.class_count_.tolist() == MATRIX.sum(axis=0).tolist()
    assert model.predict([]) == []


@pytest.mark.parametrize("weights", ["linear", "uniform", "distance"])
@pytest.mark.parametrize("class_weight", [None, 3])
def test_a_labels_share_is_that_of_its_own_vote(weights, class_weight):
    texts, rows = [*QUERIES, TEXTS[0]], np.random.default_rng(0).random(len(TEXTS))
    factors = class_weight and dict.fromkeys(PHRASES, class_weight)
    model = NCDClassifier(40, weights=weights, class_weight=factors).fit(TEXTS, LABELS, rows)
    binary = NCDClassifier(40, weights=weights, class_weight=class_weight and {1: class_weight})
    alone = [binary.fit(TEXTS, column, rows).predict_proba(texts)[:, 1] for column in MATRIX.T]
    np.testing.assert_allclose(model.predict_proba(texts), np.transpose(alone), atol=1e-8)


def test_every_way_of_asking_agrees(monkeypatch):
    model = NCDClassifier(40).fit(TEXTS, LABELS)
    table, (labels, shares) = model.predict_proba(QUERIES), model.predict_labels(QUERIES)
    top, top_shares = model.predict_top(QUERIES, 9)
    np.testing.assert_array_equal(top_shares, -np.sort(-table))
    assert labels == [row[: len(own)] for row, own in zip(top.tolist(), labels, strict=True)]
    assert shares == [row[: len(own)] for row, own in zip(top_shares.tolist(), labels, strict=True)]
    votes = model.vote(QUERIES)
    assert model.labels_of(votes) == (labels, shares)
    assert model.label_sets_[votes.codes[0, 0]] == LABELS[votes.indices[0, 0]]
    monkeypatch.setattr(classifier, "_BLOCK", 100)
    assert model.predict(QUERIES) == labels


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_matrix_gives_a_matrix(form, tmp_path):
    expected = BINARIZER.transform(NCDClassifier(40).fit(TEXTS, LABELS).predict(QUERIES))
    save(NCDClassifier(40).fit(TEXTS, form(MATRIX)), tmp_path / "model")
    model = load(tmp_path / "model")
    predicted, truth = model.predict(QUERIES), BINARIZER.transform(TRUTH)
    assert type(predicted) is type(form(MATRIX))
    assert not (predicted != expected).any()
    assert model.score(QUERIES, form(truth)) == accuracy_score(truth, expected)


def test_row_order_batches_saving_and_pickling_change_nothing(tmp_path):
    model = NCDClassifier().fit(TEXTS, LABELS)
    save(model, tmp_path / "model")
    grown = NCDClassifier()
    for part in slice(2), slice(2, 2), slice(2, 40), slice(40, None):
        grown.partial_fit(TEXTS[part], LABELS[part])
    backwards = NCDClassifier().fit(TEXTS[::-1], [own[::-1] for own in LABELS[::-1]])
    for other in grown, backwards, load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert other.predict_labels(QUERIES) == model.predict_labels(QUERIES)
    with pytest.raises(ValueError, match="same form"):
        grown.partial_fit(["hello"], ["login"])


def test_k_is_chosen_by_micro_and_macro_f1():
    model = NCDClassifier(60).fit(TEXTS, LABELS)
    rows, weights = [f"{text}!" for text in TEXTS], np.random.default_rng(0).random(len(TEXTS))
    predicted = BINARIZER.transform(model.predict(rows))
    scores = [
        f1_score(MATRIX, predicted, average=average, sample_weight=weights)
        for average in ("micro", "macro")
    ]
    assert max(scores) < 1
    found = model._labels.score(model.vote(rows), model._labels.codes, weights)
    assert found == pytest.approx(np.mean(scores))
