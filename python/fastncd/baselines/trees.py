"""LightGBM for the baselines. Importing this module needs the ``lightgbm`` extra."""

import math
from typing import Any

from sklearn.exceptions import NotFittedError

from fastncd._base.extras import require
from fastncd._base.labels import Classes, Targets
from fastncd.baselines.models import Model

_LGBMClassifier: Any = require("lightgbm", "lightgbm", "LightGBM").LGBMClassifier
_USUAL_LEAF_ROWS = 20


class BoostedTrees(Model, _LGBMClassifier):  # type: ignore[misc]
    """``LGBMClassifier`` whose leaves shrink with the training set when ``min_child_samples=None``.

    With LightGBM's own floor of 20 rows a leaf, fewer than 40 rows grow no tree at all.
    """

    _NEEDS_TWO, _FEATURE_BYTES = "LightGBM", 0

    # LightGBM's own is a property that cannot be set, and is read from this attribute.
    @property
    def classes_(self) -> Classes:
        if self._classes is None:
            raise NotFittedError("this BoostedTrees is not fitted yet: call fit first")
        return self._classes

    @classes_.setter
    def classes_(self, classes: Classes) -> None:
        self._classes: Classes | None = classes

    def __sklearn_is_fitted__(self) -> bool:
        return self._classes is not None

    def _fit_classes(self, X: Any, targets: Targets, weights: Any, **options: Any) -> None:
        given = self.get_params()["min_child_samples"]
        leaf_rows = min(_USUAL_LEAF_ROWS, math.ceil(math.sqrt(X.shape[0]) / 6))
        self.set_params(min_child_samples=given or leaf_rows)
        try:
            super()._fit_classes(X, targets, weights, **options)
        finally:
            self.set_params(min_child_samples=given)
