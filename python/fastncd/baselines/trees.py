"""LightGBM for the baselines. Importing this module needs the ``lightgbm`` extra."""

import math
from typing import Any

from fastncd._base.extras import require
from fastncd._base.labels import Labels
from fastncd.baselines.models import need_two_classes

_LGBMClassifier: Any = require("lightgbm", "lightgbm", "LightGBM").LGBMClassifier
_USUAL_LEAF_ROWS = 20


class BoostedTrees(_LGBMClassifier):  # type: ignore[misc]
    """``LGBMClassifier`` whose leaves shrink with the training set when ``min_child_samples=None``.

    With LightGBM's own floor of 20 rows a leaf, fewer than 40 rows grow no tree at all.
    """

    def fit(self, X: Any, y: Labels, **options: Any) -> "BoostedTrees":
        need_two_classes(y, X.shape[0], "LightGBM")
        given = self.get_params()["min_child_samples"]
        leaf_rows = min(_USUAL_LEAF_ROWS, math.ceil(math.sqrt(X.shape[0]) / 6))
        self.set_params(min_child_samples=given or leaf_rows)
        try:
            super().fit(X, y, **options)
        finally:
            self.set_params(min_child_samples=given)
        return self
