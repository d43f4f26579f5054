"""`compare` beside running each of its methods once, and baselines beside plain scikit-learn."""

import pytest
from compare_corpora import each_method_once
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastncd import compare
from fastncd.baselines import make_baseline
from fastncd.comparison import DEFAULT_METHODS
from fastncd.methods import make_method


def first_rows(data, train, test):
    return [column[:rows] for column, rows in zip(data, (train, train, test, test), strict=True)]


@pytest.mark.parametrize(("name", "rows"), [("sample", 10), ("sample", 240), ("r8", 1_000)])
def test_on_a_test_set(race, dataset, name, rows):
    data = first_rows(dataset(name), rows, rows // 2)
    race(
        f"{name}, {rows:,} rows",
        {"each method once": lambda: each_method_once(*data), "compare": lambda: compare(*data)},
    )


def test_by_cross_validation(race, dataset):
    texts, labels, *_ = dataset("sample")

    def one_by_one():
        for method in DEFAULT_METHODS:
            cross_val_predict(make_method(method), texts, labels, cv=5)

    race(
        "sample, 5 folds",
        {"each method once": one_by_one, "compare": lambda: compare(texts, labels)},
    )


@pytest.mark.parametrize("name", ["sample", "r8"])
def test_baseline(race, dataset, name):
    texts, labels, queries, _ = dataset(name)
    plain = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    race(
        f"tfidf-svm, {name}",
        {
            "scikit-learn": lambda: plain.fit(texts, labels).predict(queries),
            "baseline": lambda: make_baseline("tfidf", "svm").fit(texts, labels).predict(queries),
        },
    )
