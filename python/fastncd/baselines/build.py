"""Building a baseline from the names of its features and its model."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from fastncd._base.arguments import check_choice
from fastncd._base.words import word_character
from fastncd.baselines.features import HashedTerms, Strings, Terms, WordsAndCharacters, WordVectors
from fastncd.baselines.models import (
    CosineNeighbors,
    CountBayes,
    GaussianBayes,
    LinearSVM,
    OneVsRest,
)
from fastncd.baselines.names import FEATURES, MODELS
from fastncd.baselines.pipeline import Baseline

# Trees try every column at every split, and gain nothing from very rare terms.
_TREE_COLUMNS = 2**14
_HASHED_COLUMNS = 2**18


def make_baseline(
    features: str = "tfidf",
    model: str = "logistic",
    *,
    vectors: str | os.PathLike[str] | None = None,
    **parameters: Any,
) -> Baseline:
    """Build an unfitted baseline.

    Parameters
    ----------
    features : {"counts", "tfidf", "char", "wordchar", "hashing", "vectors"}
        Word counts; TF-IDF of words and word pairs; TF-IDF of 1 to 5 characters, which needs no
        spaces between words; those two side by side; TF-IDF of hashed words and pairs; or the
        normalised sum of a text's word vectors.
    model : {"logistic", "nb", "svm", "knn", "lightgbm"}
        Naive Bayes is multinomial, but Gaussian on word vectors, which have signs.
    vectors : path, optional
        The GloVe or word2vec file for ``features="vectors"``.
    **parameters
        Parameters of the model, such as ``C`` or ``class_weight``.

    Returns
    -------
    sklearn.pipeline.Pipeline
        Its last step is named ``model``, and its ``fit`` takes ``sample_weight``. With one label a
        text, the argmax of ``predict_proba`` is ``predict``. With several, each label is learned
        against the rest.

    Examples
    --------
    >>> baseline = make_baseline("char", "svm").fit(["green tea", "red wine"], ["hot", "cold"])
    >>> baseline.predict(["black tea"])
    array(['hot'], dtype=object)
    """
    check_choice("features", features, FEATURES)
    check_choice("model", model, MODELS)
    if features == "vectors" and vectors is None:
        raise ValueError(f"vectors-{model} needs a GloVe or word2vec file: name it with `vectors`")
    if features != "vectors" and vectors is not None:
        raise ValueError(f"a file of word vectors does not apply to {features}-{model}")
    steps = _features(features, model, vectors)
    baseline = Baseline([("strings", Strings()), *steps, ("model", _model(features, model))])
    set_model_parameters(baseline, parameters)
    return baseline


def set_model_parameters(baseline: Baseline, parameters: Mapping[str, Any]) -> None:
    """Set parameters of a baseline's model by their plain names, such as ``C``."""
    model = baseline[-1]
    for name, value in parameters.items():
        is_inner = isinstance(model, OneVsRest) and name not in model.get_params()
        (model.estimator if is_inner else model).set_params(**{name: value})


def option_names(features: str, model: str) -> set[str]:
    """The options that the commands may give a baseline.

    Its other parameters share names with ours, such as ``metric``, but not meanings.

    >>> sorted(option_names("vectors", "svm"))
    ['C', 'class_weight', 'random_state', 'vectors']
    """
    names = {tuning_grid(features, model)[0]}
    if model in ("logistic", "svm", "lightgbm"):
        names |= {"class_weight", "random_state"}
    return names | {"vectors"} if features == "vectors" else names


def tuning_grid(features: str, model: str) -> tuple[str, tuple[Any, ...]]:
    """The model's one parameter that is worth tuning, and values for it, the default first.

    >>> tuning_grid("tfidf", "svm")
    ('C', (1.0, 0.1, 0.3, 3.0, 10.0))
    """
    if model == "nb" and features == "vectors":
        return "var_smoothing", (1e-2, 1e-4, 0.1, 1.0)
    return {
        "logistic": ("C", (30.0, 1.0, 10.0, 100.0, 300.0)),
        "nb": ("alpha", (0.1, 0.01, 0.03, 0.3, 1.0)),
        "svm": ("C", (1.0, 0.1, 0.3, 3.0, 10.0)),
        "knn": ("n_neighbors", ("auto", 1, 5, 30)),
        "lightgbm": ("num_leaves", (15, 4, 31)),
    }[model]


def _features(
    features: str, model: str, vectors: str | os.PathLike[str] | None
) -> list[tuple[str, BaseEstimator]]:
    if vectors is not None:
        path = os.fspath(vectors)
        # A missing or unreadable file is reported now, before any other method has been fitted.
        open(path, "rb").close()
        return [("features", WordVectors(path, dense=model == "nb"))]
    words = {"token_pattern": word_character() + "{2,}"}
    limit = _TREE_COLUMNS if model == "lightgbm" else None
    if features == "hashing":
        hashing = HashedTerms(
            **words,
            ngram_range=(1, 2),
            n_features=limit or _HASHED_COLUMNS,
            alternate_sign=False,
            norm=None,
            dtype=np.float64,
        )
        return [("features", hashing), ("weights", TfidfTransformer(sublinear_tf=True))]
    # The linear solvers converge on rows of unit length, and may not on raw counts.
    norm = "l2" if model in ("logistic", "svm") else None
    options: dict[str, dict[str, Any]] = {
        "counts": {**words, "use_idf": False, "norm": norm},
        "tfidf": {**words, "ngram_range": (1, 2), "sublinear_tf": True},
        "char": {"analyzer": "char_wb", "ngram_range": (1, 5), "sublinear_tf": True},
    }
    if features == "wordchar":
        parts = (Terms(**options[name], max_features=limit) for name in ("tfidf", "char"))
        return [("features", WordsAndCharacters(*parts))]
    return [("features", Terms(**options[features], max_features=limit))]


def _model(features: str, model: str) -> BaseEstimator:
    name, (default, *_) = tuning_grid(features, model)
    setting = {name: default}
    if model == "logistic":
        # The multinomial solver keeps some 25 copies of a (classes, terms) array.
        return OneVsRest(LogisticRegression(solver="newton-cg", random_state=0), **setting)
    if model == "nb":
        return (GaussianBayes if features == "vectors" else CountBayes)(**setting)
    if model == "svm":
        return LinearSVM(max_iter=5000, random_state=0, **setting)
    if model == "knn":
        return CosineNeighbors(**setting)

    from fastncd.baselines.trees import BoostedTrees

    return BoostedTrees(
        min_child_samples=None,
        min_data_in_bin=1,
        reg_lambda=1.0,
        colsample_bytree=0.2,
        # Its threads spin while they wait, which on a busy machine is many times slower than one.
        n_jobs=1,
        deterministic=True,
        force_col_wise=True,
        random_state=0,
        verbose=-1,
        **setting,
    )
