"""Files from earlier releases of fastncd and other releases of scikit-learn answer as they did."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from running import read_csv, run
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastncd import NCDClassifier, load, read_table, save
from fastncd.io.model_file import archive
from fastncd.methods import make_method
from fastncd.sample import load_sample

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")

MODELS = Path(__file__).with_name("models")
TEXTS, LABELS, QUERIES, _ = (list(part) for part in load_sample())
TEXTS, LABELS, QUERIES = TEXTS[::4], LABELS[::4], QUERIES[:5]
TABLE = pd.DataFrame(
    {
        "text": QUERIES,
        "n": [np.nan, *map(len, QUERIES[1:])],
        "k": [len(text) % 3 for text in QUERIES],
        "c": [text[0].lower() for text in QUERIES],
    }
)


def name_of(file):
    return f"{file.parent.name}/{file.stem}"


@pytest.mark.parametrize("file", sorted(MODELS.glob("0.*/*.ncd")), ids=name_of)
def test_every_released_model_predicts_as_it_did(file, tmp_path):
    model, queries = load(file), read_table(file.with_name("queries.csv")).texts
    expected = json.loads(file.with_name("predictions.json").read_text())[file.stem]
    predicted = model.predict(queries)
    changed = predicted != expected
    if name_of(file).startswith("0.1.0") and isinstance(model, NCDClassifier):
        # Texts that tie with the k-th neighbour now vote too.
        changed &= model.vote(queries).n_voters <= model.n_neighbors_
    if name_of(file).startswith("0.1.0/mixture"):
        # It is fitted again from its texts, so it need only be about as accurate as it was.
        truth = np.array([*map(dict(zip(*load_sample()[2:], strict=True)).get, queries)])
        assert (predicted == truth).sum() >= (truth == expected).sum() - 2 > 20
    else:
        assert not changed.any()

    save(model, tmp_path / "again")
    np.testing.assert_array_equal(load(tmp_path / "again").predict(queries), predicted)
    run("predict", file, file.with_name("queries.csv"), "-o", tmp_path / "out.csv")
    assert [row["prediction"] for row in read_csv(tmp_path / "out.csv")] == predicted.tolist()


@pytest.mark.parametrize("file", sorted(MODELS.glob("scikit-learn/*.ncd")), ids=name_of)
def test_a_class_whose_meaning_changed_keeps_its_probabilities(file, tmp_path):
    expected = json.loads(file.with_name("probabilities.json").read_text())[file.stem]
    save(load(file), tmp_path / "again")
    for model in load(file), load(tmp_path / "again"):
        probabilities = model.predict_proba(TABLE if "imputer" in file.stem else QUERIES)
        # A mixture of version 2 is converted without its neighbours, which moves it a little.
        np.testing.assert_allclose(
            probabilities, expected, atol=0.12 if "mix" in file.stem else 1e-6
        )


@pytest.mark.parametrize("method", ["lz77", "counts-svm"])
@pytest.mark.parametrize("labels", [LABELS, [label == "space" for label in LABELS]])
def test_a_loaded_calibration_is_scikit_learns(method, labels, tmp_path):
    model = CalibratedClassifierCV(make_method(method), cv=2).fit(TEXTS, labels)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(QUERIES), model.predict_proba(QUERIES))


def save_under(release, model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn, "__version__", release)
        patch.setattr(sklearn.base, "__version__", release)
        save(model, path)


@pytest.mark.parametrize("changed", [TfidfTransformer, StandardScaler])
def test_a_model_that_now_answers_otherwise_is_refused(changed, tmp_path, monkeypatch):
    model = make_method("hashing-nb").fit(TEXTS, LABELS)
    if changed is StandardScaler:
        columns = make_column_transformer((StandardScaler(), ["k"]))
        model = make_pipeline(columns, LogisticRegression()).fit(TABLE, LABELS[:5])
    save_under("99.0.1", model, tmp_path / "model", monkeypatch)
    load(tmp_path / "model")

    transform = changed.transform
    monkeypatch.setattr(changed, "transform", lambda self, X: 1.01 * transform(self, X))
    message = (
        f"scikit-learn 99.0.1, and this is {sklearn.__version__}.*{changed.__name__} no longer"
    )
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model")


def test_a_file_without_answers_is_tried_and_an_unknown_release_named(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FORMAT_VERSION", 2)
    monkeypatch.setattr("fastncd.io.model_file.answers.record", lambda estimator: None)
    model = make_method("tfidf-nb").fit(TEXTS, LABELS)
    save_under("99.0.1", model, tmp_path / "model", monkeypatch)
    with pytest.warns(UserWarning, match="saved under scikit-learn 99.0.1"):
        load(tmp_path / "model")
    del model[-1].feature_log_prob_
    save_under("99.0.1", model, tmp_path / "model", monkeypatch)
    with pytest.raises(ValueError, match=r"saved under scikit-learn 99\.0\.1.* cannot run it"):
        load(tmp_path / "model")


def test_our_own_models_store_no_answers_to_compute_at_load(tmp_path):
    save(make_method("ncd", clean={"lowercase": True}).fit(TEXTS, LABELS), tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        assert b'"answers"' not in file.read("fastncd.json")
