"""The models of the baselines. Each takes one label a text or several."""

import math
import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import pairwise_distances_chunked
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastncd._base.arrays import Floats, Mask, softmax
from fastncd._base.labels import Classes, Codes, LabelForm, Labels, Targets, encode_targets
from fastncd._base.memory import check_memory
from fastncd._base.ranking import LabelLists, as_lists, choose_in_blocks, exact_matches
from fastncd._base.weights import check_class_weight_keys, check_sample_weight, class_factors
from fastncd.neighbors.training_labels import by_expected_count, number_sets
from fastncd.neighbors.voting import Ballots, Rules

# The squared hinge loss estimates 2p - 1, and a logistic curve has that slope at 0 with a factor
# of 2. Regularisation shrinks margins, to about half.
_MARGIN_TO_LOGIT = 4.0
_MAX_NEIGHBORS = 15
_WORKING_MIB = 32


class Model(ClassifierMixin):  # type: ignore[misc]
    """A classifier whose predictions follow its probabilities. It goes before scikit-learn's class.

    With several labels a text, a copy of the model separates each label from the rest.
    """

    classes_: Classes
    label_form_: LabelForm = "single"
    #: What an error calls a model that cannot be fitted on one class.
    _NEEDS_TWO: ClassVar[str] = ""
    #: The memory that a fitted model of two classes holds for each feature.
    _FEATURE_BYTES: ClassVar[int] = 8
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": True}

    def fit(self, X: Any, y: Labels, sample_weight: Any = None, **options: Any) -> "Model":
        targets = encode_targets(y, X.shape[0])
        # A fit on the other form of labels would leave attributes that this one does not replace.
        self.__dict__ = {name: value for name, value in vars(self).items() if name[-1] != "_"}
        if targets.form != "single":
            self._fit_each_label(X, targets, sample_weight)
        elif self._NEEDS_TWO and len(labels := targets.classes.tolist()) < 2:
            raise ValueError(
                f"{self._NEEDS_TWO} needs two classes, but every label is {labels[0]!r}"
            )
        else:
            self._fit_classes(X, targets, sample_weight, **options)
        self.label_form_ = targets.form
        return self

    def predict(self, X: Any) -> Any:
        if self.label_form_ != "single":
            return choose_in_blocks(self, X, self._choose)[0].decode()
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def predict_labels(self, X: Any) -> LabelLists:
        return as_lists(*choose_in_blocks(self, X, self._choose))

    def predict_proba(self, X: Any) -> Floats:
        if self.label_form_ == "single":
            return self._probabilities(X)
        columns = [
            np.full(X.shape[0], model) if isinstance(model, float) else model.predict_proba(X)[:, 1]
            for model in self.label_models_
        ]
        return np.column_stack(columns)

    def score(self, X: Any, y: Labels, sample_weight: Any = None) -> float:
        return exact_matches(self, X, y, sample_weight)

    def _fit_classes(self, X: Any, targets: Targets, weights: Any, **options: Any) -> None:
        super().fit(X, targets.decode(), sample_weight=weights, **options)

    def _probabilities(self, X: Any) -> Floats:
        return np.asarray(super().predict_proba(X))

    def _fit_each_label(self, X: Any, targets: Targets, weights: Any) -> None:
        what = f"a model for each of {len(targets.classes):,} labels"
        size = len(targets.classes) * X.shape[1] * self._FEATURE_BYTES
        check_memory(size, what, "The mixture takes far less.")
        class_weight = getattr(self, "class_weight", None)
        check_class_weight_keys(class_weight, targets.classes)
        models = []
        for label, row in zip(targets.classes.tolist(), targets.matrix().T.tocsr(), strict=True):
            model, has_label = clone(self), row.toarray()[0]
            if isinstance(class_weight, Mapping):
                model.set_params(class_weight={0: 1.0, 1: class_weight.get(label, 1.0)})
            # A label that every text has, or none, needs no model: its probability is kept.
            varies = 0 < row.nnz < len(has_label)
            models.append(model.fit(X, has_label, weights) if varies else float(has_label[0]))
        self.label_models_, self.all_labelled_ = models, bool(np.diff(targets.starts).all())
        self.classes_ = targets.classes

    def _choose(self, probabilities: Floats) -> Mask:
        """The labels above one half, and the likeliest if no training text lacked a label."""
        chosen = probabilities > (1 if self.label_form_ == "single" else 0.5)
        if self.label_form_ == "single" or self.all_labelled_:
            chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] = True
        return chosen


def _has_one_label(model: Model) -> bool:
    return model.label_form_ == "single"


class OneVsRest(Model, BaseEstimator):  # type: ignore[misc]
    """Logistic regression with one binary `estimator` for each class.

    `C` multiplies the rows' weights. That is the same as the estimator's own ``C``, a parameter
    that newer releases of scikit-learn drop.
    """

    _NEEDS_TWO = "logistic regression"

    def __init__(self, estimator: Any, *, C: float = 1.0, class_weight: Any = None) -> None:
        self.estimator, self.C, self.class_weight = estimator, C, class_weight

    def _fit_classes(self, X: Any, targets: Targets, weights: Any, **options: Any) -> None:
        classes, codes, _, _ = targets
        if not self.C > 0:
            raise ValueError(f"C must be above 0, not {self.C!r}")
        binary, weights = clone(self.estimator), self.C * check_sample_weight(weights, len(codes))
        if isinstance(self.class_weight, Mapping):
            # A binary model sees the labels 0 and 1 only, so the classes' factors go on the rows.
            check_class_weight_keys(self.class_weight, classes)
            weights *= np.asarray(class_factors(self.class_weight, classes, codes))[codes]
        elif self.class_weight is not None:
            binary.set_params(class_weight=self.class_weight)
        positives = [1] if len(classes) == 2 else range(len(classes))
        self.estimators_ = [
            clone(binary).fit(X, (codes == code).astype(int), weights) for code in positives
        ]
        self.classes_, self.n_features_in_ = classes, X.shape[1]

    @available_if(_has_one_label)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        margins = np.column_stack([binary.decision_function(X) for binary in self.estimators_])
        return margins[:, 0] if len(self.classes_) == 2 else margins

    def _probabilities(self, X: Any) -> Floats:
        odds = expit(self.decision_function(X))
        odds = np.column_stack([1 - odds, odds]) if odds.ndim == 1 else odds
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class LinearSVM(Model, LinearSVC):  # type: ignore[misc]
    """``LinearSVC`` with a softmax of its margins, which ranks texts but is not calibrated."""

    _NEEDS_TWO = "an SVM"

    def _fit_classes(self, X: Any, targets: Targets, weights: Any, **options: Any) -> None:
        # liblinear never looks for Ctrl-C, so it works on a copy while this thread waits.
        fitted: Future[LinearSVM] = Future()

        def work() -> None:
            try:
                fitted.set_result(LinearSVC.fit(clone(self), X, targets.decode(), weights))
            except BaseException as error:
                fitted.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while not wait([fitted], timeout=0.1).done:
            pass
        self.__setstate__(fitted.result().__getstate__())

    decision_function = available_if(_has_one_label)(LinearSVC.decision_function)

    def _probabilities(self, X: Any) -> Floats:
        margins = self.decision_function(X)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(_MARGIN_TO_LOGIT * margins)


class CountBayes(Model, MultinomialNB):  # type: ignore[misc]
    """Multinomial naive Bayes."""

    _FEATURE_BYTES = 32


class GaussianBayes(Model, GaussianNB):  # type: ignore[misc]
    """Gaussian naive Bayes."""


class CosineNeighbors(Model, BaseEstimator):  # type: ignore[misc]
    """Nearest neighbours by cosine, voting as `NCDClassifier` does by default.

    Parameters
    ----------
    n_neighbors : int or "auto", default "auto"
        "auto" is the square root of the number of training rows, and at most 15.
    """

    #: With several labels a text, the labels of each set that `codes_` numbers, as a 0/1 matrix.
    sets_: Any = None
    codes_: Codes
    rows_: Any
    n_neighbors_: int

    def __init__(self, n_neighbors: int | str = "auto") -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Labels) -> "CosineNeighbors":  # type: ignore[override]
        rows, k = X.shape[0], self.n_neighbors
        if k == "auto":
            k = min(_MAX_NEIGHBORS, math.isqrt(rows))
        if not isinstance(k, Integral) or not 1 <= int(k) <= rows:
            raise ValueError(f"n_neighbors must be from 1 to the {rows:,} training rows; got {k!r}")
        targets = encode_targets(y, rows)
        self.codes_, sets = number_sets(targets)
        self.sets_ = None if targets.form == "single" else sets.matrix()
        self.classes_, self.label_form_ = targets.classes, targets.form
        self.rows_, self.n_neighbors_ = X, int(k)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        k, codes = self.n_neighbors_, np.ascontiguousarray(self.codes_, np.intp)
        n_codes = len(self.classes_) if self.sets_ is None else self.sets_.shape[0]
        # A model file restores these attributes unchecked.
        in_range = 0 <= codes.min() <= codes.max() < n_codes
        if not (in_range and 1 <= k <= len(codes) == self.rows_.shape[0]):
            raise ValueError("the labels do not match the training rows and the classes")
        rules = Rules(np.bincount(codes, minlength=n_codes).astype(np.float64))

        def count(distances: Floats, _start: int) -> Floats:
            ballots = Ballots.of_matrix(np.asarray(distances, np.float64), codes, k)
            return rules.count(ballots, k).probabilities(n_codes, self.sets_)

        blocks = pairwise_distances_chunked(
            X, self.rows_, reduce_func=count, metric="cosine", working_memory=_WORKING_MIB
        )
        return np.concatenate(list(blocks))

    def _choose(self, probabilities: Floats) -> Mask:
        if self.sets_ is None:
            return super()._choose(probabilities)
        return by_expected_count(probabilities)
