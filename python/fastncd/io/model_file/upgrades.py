"""Making estimators that another release of scikit-learn saved answer as they did under it."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from fastncd._base.arrays import Floats
from fastncd._base.estimator import Classifier, Estimator


def parts(value: Any) -> Iterator[Any]:
    """Every estimator in `value`, at any depth."""
    if isinstance(value, BaseEstimator | Estimator):
        yield value
        value = {} if isinstance(value, Estimator) else vars(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str | int):  # A vocabulary holds millions of these.
                yield from parts(item)


def complete(estimator: Any) -> None:
    """Give a loaded estimator the attributes that its installed constructor and methods expect."""
    saved, cls = vars(estimator), type(estimator)
    names = inspect.signature(cls).parameters.keys() & saved.keys()
    saved.update(vars(cls(**{name: saved[name] for name in names})) | saved)
    # Both of these changed in scikit-learn 1.8.
    if cls.__name__ == "SimpleImputer" and "_fit_dtype" in saved:
        saved.setdefault("_fill_dtype", saved["_fit_dtype"])
    is_binary = saved.get("solver") == "liblinear" or saved.get("multi_class") == "ovr"
    if cls is LogisticRegression and is_binary and len(saved.get("classes_", ())) > 2:
        estimator.__class__ = OneVsRestLogistic


class OneVsRestLogistic(LogisticRegression):  # type: ignore[misc]
    """A ``LogisticRegression`` that was fitted one class against the rest."""

    def predict_proba(self, X: Any) -> Floats:
        odds = expit(self.decision_function(X))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class CalibratedFold:
    """A fold of ``CalibratedClassifierCV``, whose sigmoids get the scores they were fitted on.

    Up to 1.9, scikit-learn fitted them on a classifier's ``decision_function``, or failing that on
    its probabilities. From 1.10 on, it fits them on the logits of the probabilities.
    """

    estimator: Any
    calibrators: list[Any]
    classes: Any
    #: "decision_function", "probabilities" or "logits".
    scores: str

    def predict_proba(self, X: Any) -> Floats:
        if self.scores == "decision_function":
            scores = self.estimator.decision_function(X)
        else:
            scores = self.estimator.predict_proba(X)
        if self.scores == "logits":
            margin = np.finfo(scores.dtype).eps
            scores = logit(scores.clip(margin, 1 - margin))
        # With two classes, only the second has a sigmoid.
        used = slice(-len(self.calibrators), None)
        columns = np.searchsorted(self.classes, self.estimator.classes_)[used]
        slopes, offsets = np.transpose([(sigmoid.a_, sigmoid.b_) for sigmoid in self.calibrators])
        table = np.zeros((len(scores), len(self.classes)))
        table[:, columns] = expit(-(slopes * scores.reshape(len(scores), -1)[:, used] + offsets))
        if len(self.classes) == 2:
            table[:, 0] = 1 - table[:, 1]
        table[~table.any(axis=1)] = 1
        return np.asarray(table / table.sum(axis=1, keepdims=True))


def restore_fold(attributes: dict[str, Any], release: list[int], version: int) -> CalibratedFold:
    """The fold that was saved under that `release` of scikit-learn, in that format `version`."""
    classifier, scores = attributes["estimator"], "probabilities"
    # None of fastncd's own classifiers had a decision_function before version 3.
    ours = (part for part in parts(classifier) if isinstance(part, Classifier))
    is_new = version < 3 and any(ours)
    if release >= [1, 10] and hasattr(classifier, "predict_proba"):
        scores = "logits"
    elif hasattr(classifier, "decision_function") and not is_new:
        scores = "decision_function"
    fold = CalibratedFold()
    vars(fold).update({"scores": scores} | attributes)
    return fold
