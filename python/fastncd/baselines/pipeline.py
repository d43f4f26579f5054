"""The scikit-learn pipelines that a baseline, and any method behind a cleaner, are."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from fastncd._base import ranking
from fastncd._base.arrays import Floats
from fastncd._base.labels import Labels
from fastncd._base.memory import check_memory
from fastncd._base.text_transformer import OwnOutput
from fastncd._base.texts import Texts, as_bytes
from fastncd._base.weights import check_sample_weight


def _ends_in_features(baseline: Pipeline) -> bool:
    return hasattr(baseline[-1], "transform")


class TextPipeline(Pipeline):  # type: ignore[misc]
    """A ``Pipeline`` that ranks labels as fastncd's own classifiers do."""

    def predict_top(self, X: Texts, k: int) -> tuple[NDArray[Any], Floats]:
        """Return each text's `k` likeliest labels and their probabilities, the likeliest first."""
        return ranking.predict_top(self, X, k)

    def predict_labels(self, X: Texts) -> ranking.LabelLists:
        """Return a list of each text's labels, the likeliest first, and one of probabilities."""
        return ranking.predict_labels(self, X)


class Baseline(OwnOutput, TextPipeline):
    """A ``Pipeline`` that takes `sample_weight`, and whose features can come as a DataFrame.

    `set_output` applies to ``baseline[:-1]``. The steps still hand each other sparse matrices.
    """

    def fit(
        self, X: Texts, y: Labels | None = None, sample_weight: ArrayLike | None = None, **more: Any
    ) -> "Baseline":
        """Fit every step. `sample_weight` goes to the model; the features ignore it."""
        if sample_weight is not None:
            X = as_bytes(X, "X")
            step = "" if get_config()["enable_metadata_routing"] else f"{self.steps[-1][0]}__"
            more[f"{step}sample_weight"] = check_sample_weight(sample_weight, len(X))
        super().fit(X, y, **more)
        return self

    @available_if(_ends_in_features)  # type: ignore[untyped-decorator]
    def transform(self, X: Texts, **more: Any) -> Any:
        """Return the features of each text."""
        return self._as_asked(super().transform(X, **more), X)

    @available_if(_ends_in_features)  # type: ignore[untyped-decorator]
    def fit_transform(self, X: Texts, y: Labels | None = None, **more: Any) -> Any:
        """Fit the steps, and return the features of each text."""
        return self._as_asked(super().fit_transform(X, y, **more), X)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return part.set_output(**self._sklearn_output_config) if isinstance(index, slice) else part

    def _as_asked(self, features: Any, X: Any) -> Any:
        if (output := self._sklearn_output_config["transform"]) == "default":
            return features
        names = self.get_feature_names_out().tolist()
        if sparse.issparse(features):
            what = f"a DataFrame of {features.shape[0]:,} x {len(names):,} features"
            check_memory(8 * features.shape[0] * len(names), what, "Transform fewer texts.")
            features = features.toarray()
        library, table = import_module(output), np.reshape(features, (-1, len(names)))
        if output == "polars":
            return library.DataFrame(table, names, orient="row")
        index = X.index if isinstance(X, library.Series | library.DataFrame) else None
        return library.DataFrame(table, index, names, copy=False)
