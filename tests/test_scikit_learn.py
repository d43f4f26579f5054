"""The estimators under scikit-learn's own checks, its metadata routing and its global settings."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import fastncd
from fastncd._base import texts
from fastncd.baselines.names import MODELS
from fastncd.methods import make_method
from fastncd.preprocessing import TextCleaner
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, _ = (list(part)[::4] for part in load_sample())
WEIGHTS = [9.0 if label == LABELS[0] else 1.0 for label in LABELS]

# `check_estimator` skips an estimator that takes texts, so these checks are called one by one.
CHECKS = """
    estimator_cloneable estimator_repr estimator_tags_renamed valid_tag_types mixin_order
    no_attributes_set_in_init parameters_default_constructible get_params_invariance set_params
    do_not_raise_errors_in_init_or_set_params estimators_overwrite_params dict_unchanged
    dont_overwrite_parameters estimators_fit_returns_self
"""
CLASSIFIER_CHECKS = """
    estimators_unfitted fit_check_is_fitted fit_idempotent fit_score_takes_y pipeline_consistency
    estimators_pickle methods_subset_invariance methods_sample_order_invariance requires_y_none
    sample_weights_list sample_weights_pandas_series sample_weights_shape
    sample_weights_not_overwritten classifiers_one_label classifiers_classes
"""
SEVERAL_LABELS_CHECKS = """
    classifiers_multilabel_output_format_predict classifiers_multilabel_representation_invariance
"""
CLASSIFIERS = [
    fastncd.NCDClassifier(n_jobs=1),
    fastncd.CrossEntropyClassifier(n_jobs=1),
    fastncd.MixtureClassifier(n_jobs=1),
]
OTHERS = [fastncd.NearestNeighbors(1), fastncd.NCDTransformer(1), TextCleaner()]
CASES = [
    *((model, check) for model in [*CLASSIFIERS, *OTHERS] for check in CHECKS.split()),
    *((model, check) for model in CLASSIFIERS for check in CLASSIFIER_CHECKS.split()),
    *(
        (model, check)
        for model in CLASSIFIERS
        for check in SEVERAL_LABELS_CHECKS.split()
        if model.takes_several_labels
    ),
]


@pytest.mark.parametrize(("estimator", "check"), CASES, ids=lambda case: str(case).split("(")[0])
def test_scikit_learns_check(estimator, check, monkeypatch):
    def rows_as_texts(X, name):
        """The checks make up numbers for `X`, and each row is read as the text that prints it."""
        rows = X if isinstance(X, list) else np.asarray(X)
        return [row if isinstance(row, bytes) else spelled(row) for row in rows]

    def spelled(row):
        return " ".join(f"x{at}is{value:.0f}" for at, value in enumerate(np.ravel(row)))

    def unchanged(estimator, X, X_test=None, kernel=None):
        return X if X_test is None else (X, X_test)

    monkeypatch.setattr(texts, "as_list", rows_as_texts)
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", unchanged)
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, clone(estimator))


@pytest.mark.parametrize("clean", [None, {"lowercase": True}])
@pytest.mark.parametrize(
    "method", ["lz77", "ppm", "hashing-svm", "wordchar-nb", *(f"tfidf-{name}" for name in MODELS)]
)
def test_routing_and_data_frame_output_change_no_prediction(method, clean, tmp_path):
    expected = make_method(method, clean=clean).fit(TEXTS, LABELS).predict_proba(QUERIES)
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        fastncd.save(make_method(method, clean=clean).fit(TEXTS, LABELS), tmp_path / "model")
        model = fastncd.load(tmp_path / "model")
        np.testing.assert_array_equal(model.predict_proba(QUERIES), expected)
        assert 0 <= model.score(TEXTS, LABELS) <= 1
        assert len(cross_val_score(model, TEXTS, LABELS, cv=2, params={}, error_score="raise")) == 2


@pytest.mark.parametrize("model", [name for name in MODELS if name != "knn"])
def test_a_baseline_takes_weights_under_routing(model):
    plain = make_method(f"tfidf-{model}").fit(TEXTS, LABELS)
    weighted = clone(plain).fit(TEXTS, LABELS, sample_weight=WEIGHTS).predict_proba(QUERIES)
    assert not np.allclose(weighted, plain.predict_proba(QUERIES))
    with config_context(enable_metadata_routing=True):
        routed = clone(plain).fit(TEXTS, LABELS, sample_weight=WEIGHTS)
        np.testing.assert_array_equal(routed.predict_proba(QUERIES), weighted)


def test_weights_are_routed_past_a_cleaner():
    expected = fastncd.NCDClassifier().fit(TEXTS, LABELS, WEIGHTS).predict_proba(QUERIES)
    with config_context(enable_metadata_routing=True):
        classifier = fastncd.NCDClassifier().set_fit_request(sample_weight=True)
        model = make_pipeline(TextCleaner(), classifier).fit(TEXTS, LABELS, sample_weight=WEIGHTS)
        np.testing.assert_array_equal(model.predict_proba(QUERIES), expected)


def test_compare_runs_under_routing():
    with config_context(enable_metadata_routing=True):
        result = fastncd.compare(TEXTS, LABELS, methods=["lz77", "tfidf-logistic"], tune=True)
    assert "tfidf-logistic" in str(result)


def test_only_a_classifier_with_partial_fit_can_request_for_it():
    assert not hasattr(fastncd.MixtureClassifier(), "set_partial_fit_request")
    model = fastncd.NCDClassifier().set_partial_fit_request(sample_weight=True)
    assert model.get_metadata_routing().partial_fit.requests == {"sample_weight": True}


def test_a_cleaner_hands_a_vectorizer_every_text_whatever_the_global_output():
    model = make_pipeline(TextCleaner(lowercase=True), TfidfVectorizer(), MultinomialNB())
    expected = model.fit(TEXTS, LABELS).predict(QUERIES)
    with config_context(transform_output="pandas"):
        np.testing.assert_array_equal(model.predict(QUERIES), expected)


def test_a_saved_model_keeps_its_set_output(tmp_path):
    table = pd.DataFrame({"review": QUERIES})
    cleaner = TextCleaner(lowercase=True).fit(table)
    for model in cleaner, make_method("counts-nb").fit(TEXTS, LABELS)[:-1]:
        fastncd.save(model.set_output(transform="pandas"), tmp_path / "model")
        loaded = fastncd.load(tmp_path / "model")
        pd.testing.assert_frame_equal(loaded.transform(table), model.transform(table))
    assert isinstance(TextCleaner().transform(table), list)
