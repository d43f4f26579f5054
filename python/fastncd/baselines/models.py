"""Classifiers whose probabilities agree with their predictions, for the baselines."""

import math
import threading
import warnings
from collections.abc import Mapping
from concurrent.futures import Future, wait
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import pairwise_distances_chunked
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from fastncd._base.arrays import softmax
from fastncd._base.labels import Classes, Codes, Labels, encode_labels
from fastncd._base.weights import check_class_weight_keys, check_sample_weight, class_factors
from fastncd.neighbors.voting import Ballots, Rules

# The squared hinge loss estimates 2p - 1, and a logistic curve has that slope at 0 with a factor
# of 2. Regularisation shrinks margins, to about half.
_MARGIN_TO_LOGIT = 4.0
_MAX_NEIGHBORS = 15
_WORKING_MIB = 32


class _PredictsArgmax:
    """Predicts the class of highest probability, ties included."""

    def predict(self: Any, X: Any) -> NDArray[Any]:
        columns = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[columns])


class OneVsRest(_PredictsArgmax, OneVsRestClassifier):  # type: ignore[misc]
    """Fits one binary model for each class, and takes sample and class weights."""

    def fit(self, X: Any, y: Labels, sample_weight: Any = None) -> "OneVsRest":
        classes, codes = need_two_classes(y, X.shape[0], "logistic regression")
        binary, weights = clone(self.estimator), check_sample_weight(sample_weight, len(codes))
        if isinstance(binary.class_weight, Mapping):
            # A binary model sees the labels 0 and 1 only, so the classes' factors go on the rows.
            check_class_weight_keys(binary.class_weight, classes)
            factors = class_factors(binary.class_weight, classes, np.bincount(codes))
            weights *= np.asarray(factors)[codes]
            binary.set_params(class_weight=None)
        positives = [1] if len(classes) == 2 else range(len(classes))
        with warnings.catch_warnings():
            # These three choices are ours, not the user's, and work up to the pinned release.
            deprecated = r".*'(C|liblinear|dual)' was deprecated"
            warnings.filterwarnings("ignore", deprecated, FutureWarning)
            self.estimators_ = [
                clone(binary).fit(X, (codes == code).astype(int), weights) for code in positives
            ]
        self.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(y)
        self.classes_, self.n_features_in_ = self.label_binarizer_.classes_, X.shape[1]
        return self


class LinearSVM(_PredictsArgmax, LinearSVC):  # type: ignore[misc]
    """``LinearSVC`` with a softmax of its margins, which ranks texts but is not calibrated."""

    def fit(self, X: Any, y: Labels, sample_weight: Any = None) -> "LinearSVM":
        need_two_classes(y, X.shape[0], "an SVM")
        # liblinear never looks for Ctrl-C, so it works on a copy while this thread waits.
        fitted: Future[LinearSVM] = Future()

        def work() -> None:
            try:
                fitted.set_result(LinearSVC.fit(clone(self), X, y, sample_weight))
            except BaseException as error:
                fitted.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while not wait([fitted], timeout=0.1).done:
            pass
        self.__setstate__(fitted.result().__getstate__())
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        margins = self.decision_function(X)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(_MARGIN_TO_LOGIT * margins)


class CosineNeighbors(_PredictsArgmax, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Nearest neighbours by cosine, voting as `NCDClassifier` does by default.

    Parameters
    ----------
    n_neighbors : int or "auto", default "auto"
        "auto" is the square root of the number of training rows, and at most 15.
    """

    def __init__(self, n_neighbors: int | str = "auto") -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Labels) -> "CosineNeighbors":
        rows = X.shape[0]
        k = self.n_neighbors
        if k == "auto":
            k = min(_MAX_NEIGHBORS, math.isqrt(rows))
        if not isinstance(k, Integral) or not 1 <= int(k) <= rows:
            raise ValueError(f"n_neighbors must be from 1 to the {rows:,} training rows; got {k!r}")
        classes, codes = encode_labels(y, rows)
        self.classes_: Classes = classes
        self.codes_: Codes = codes
        self.rows_: Any = X
        self.n_neighbors_: int = int(k)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        k, codes = self.n_neighbors_, np.ascontiguousarray(self.codes_, np.intp)
        # A model file restores these attributes unchecked.
        in_range = 0 <= codes.min() <= codes.max() < len(self.classes_)
        if not (in_range and 1 <= k <= len(codes) == self.rows_.shape[0]):
            raise ValueError("the labels do not match the training rows and the classes")
        rules = Rules(np.bincount(codes, minlength=len(self.classes_)).astype(np.float64))

        def count(distances: NDArray[Any], _start: int) -> NDArray[np.float64]:
            ballots = Ballots.of_matrix(np.asarray(distances, np.float64), codes, k)
            return rules.count(ballots, k).probabilities(len(self.classes_))

        blocks = pairwise_distances_chunked(
            X, self.rows_, reduce_func=count, metric="cosine", working_memory=_WORKING_MIB
        )
        return np.concatenate(list(blocks))


def need_two_classes(y: Labels, rows: int, model: str) -> tuple[Classes, Codes]:
    """Encode labels as the compression methods do, and check that there are two to separate."""
    classes, codes = encode_labels(y, rows)
    if len(classes) < 2:
        raise ValueError(f"{model} needs two classes, but every label is {classes.tolist()[0]!r}")
    return classes, codes
