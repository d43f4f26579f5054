"""What users of pandas and scikit-learn do without thinking, across all the estimators."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline

from fastncd import NCDClassifier, NearestNeighbors, cdist, load, save
from fastncd.methods import make_method
from fastncd.preprocessing import TextCleaner
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, _ = (list(part)[::6] for part in load_sample())


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize("method", ["ncd", "ppm", "mixture", "tfidf-nb"])
def test_a_table_of_one_column_is_that_column(method):
    expected = make_method(method).fit(TEXTS, LABELS).predict_proba(QUERIES)
    for table in pd.DataFrame, pl.DataFrame, lambda column: np.array(column)[:, None]:
        model = make_method(method).fit(table(TEXTS), table(LABELS))
        np.testing.assert_array_equal(model.predict_proba(table(QUERIES)), expected)


def test_the_cleaner_can_return_a_data_frame():
    table = pd.DataFrame({"review": ["Red WINE", "Green GRASS"]}, index=[7, 3])
    cleaner = TextCleaner(lowercase=True).set_output(transform="pandas")
    cleaned = cleaner.fit_transform(table)
    assert cleaned.to_dict() == {"review": {7: "red wine", 3: "green grass"}}
    assert cleaner.get_feature_names_out().tolist() == ["review"]
    model = make_pipeline(cleaner, NCDClassifier(1)).fit(table, ["drink", "plant"])
    assert model.predict(["GREEN grass"]).tolist() == ["plant"]


def test_a_baselines_features_can_come_as_a_data_frame():
    model = make_method("counts-nb").set_output(transform="pandas")
    model.fit(["red wine", "green grass"], ["drink", "plant"])
    features = model[:-1].transform(pd.Series(["red grass"], index=[5]))
    assert features.columns.tolist() == model[:-1].get_feature_names_out().tolist()
    assert features.columns[features.loc[5] > 0].tolist() == ["grass", "red"]


def test_class_weight_as_a_dict_moves_logistic_regression():
    plain, weighted = (
        make_method("tfidf-logistic", **options).fit(TEXTS, LABELS)
        for options in ({}, {"class_weight": {LABELS[0]: 50}})
    )
    column = plain.classes_.tolist().index(LABELS[0])
    shares = [model.predict_proba(QUERIES)[:, column].mean() for model in (plain, weighted)]
    assert shares[0] < shares[1]


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: cdist(TEXTS, **options),
        lambda **options: NearestNeighbors().fit(TEXTS).kneighbors(QUERIES, **options),
        lambda **options: NCDClassifier().fit(TEXTS, LABELS).predict(QUERIES, **options),
    ],
)
def test_progress_true_shows_a_bar(call, capsys):
    expected = call()
    assert not capsys.readouterr().err
    np.testing.assert_array_equal(call(progress=True), expected)
    assert "100%" in capsys.readouterr().err


def test_a_notebook_shows_an_estimator_as_scikit_learn_does():
    assert "NCDClassifier(n_neighbors=3)" in NCDClassifier(3)._repr_html_()


def test_a_method_for_one_label_names_those_that_take_several():
    for labels in np.eye(2, dtype=int), [["a", "b"], ["a"]]:
        with pytest.raises(ValueError, match=r"one label a text.*MixtureClassifier"):
            make_method("ppm").fit(["x", "y"], labels)


def test_our_classifiers_load_and_predict_without_scikit_learn(tmp_path):
    paths = [tmp_path / method for method in ("ncd", "ppm", "class-zstd", "mixture")]
    for path in paths:
        save(make_method(path.name).fit(TEXTS, LABELS), path)
    code = """
import sys, fastncd
for path in sys.argv[1:]:
    fastncd.load(path).predict(["a text"])
assert "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code, *paths]).returncode == 0


@pytest.mark.parametrize("clean", [None, {"lowercase": True}])
@pytest.mark.parametrize("method", ["ncd", "ppm", "mixture", "tfidf-svm"])
def test_predict_top_ranks_predict_proba_block_by_block(method, clean, tmp_path, monkeypatch):
    save(make_method(method, clean=clean).fit(TEXTS, LABELS), tmp_path / "model")
    model = load(tmp_path / "model")
    table = model.predict_proba(QUERIES)
    monkeypatch.setattr("fastncd._base.ranking.BLOCK", 15)
    labels, probabilities = model.predict_top(pd.Series(QUERIES, range(len(QUERIES))[::-1]), 2)
    assert labels[:, 0].tolist() == model.predict(QUERIES).tolist()
    np.testing.assert_allclose(probabilities, -np.sort(-table)[:, :2])
    assert model.predict_top(QUERIES, 99)[0].shape == table.shape
    assert model.predict_top([], 2)[1].shape == (0, 2)
