"""Texts as a sparse graph of neighbours, for scikit-learn's estimators."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fastncd._base.arguments import check_choice
from fastncd._base.rwlock import reads
from fastncd._base.texts import Texts, as_bytes
from fastncd.neighbors.finder import NearestNeighbors


@dataclass(eq=False, repr=False, kw_only=True)
class NCDTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NearestNeighbors):  # type: ignore[misc]
    """Turn texts into a sparse graph of their nearest training texts.

    Like scikit-learn's ``KNeighborsTransformer``, it goes before any estimator that takes
    ``metric="precomputed"``.

    Parameters
    ----------
    n_neighbors : int, default=5
        The neighbours that the next step may use. In ``"distance"`` mode each row holds one more,
        because a training text finds itself.
    mode : {"distance", "connectivity"}, default="distance"
        Whether an entry is the distance or 1. A distance below zero becomes zero.
    search, candidates
        As in `NearestNeighbors`.
    compressor, level, metric, separator, order, engine, n_jobs
        As in `fastncd.cdist`.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from sklearn.pipeline import make_pipeline
    >>> model = make_pipeline(NCDTransformer(1), KNeighborsRegressor(1, metric="precomputed"))
    >>> model = model.fit(["a truly wonderful film", "dull from start to end"], [4.5, 1.0])
    >>> model.predict(["a truly wonderful book"])
    array([4.5])
    """

    mode: str = "distance"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("mode", self.mode, ("distance", "connectivity"))

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    @reads
    def transform(self, X: Texts) -> csr_matrix:
        """Return a CSR matrix of shape (n_queries, n_training_texts), each row nearest first."""
        n_texts, k = self.n_samples_fit_, self._k()
        self._check_parameters()
        if self.mode == "distance" and k < n_texts:
            k += 1
        distances, indices = self.kneighbors(as_bytes(X, "X"), k)
        values = distances.clip(min=0) if self.mode == "distance" else np.ones_like(distances)
        row_starts = np.arange(0, indices.size + 1, k)
        return csr_matrix((values.ravel(), indices.ravel(), row_starts), (len(indices), n_texts))

    def fit_transform(self, X: Texts, y: object = None) -> csr_matrix:
        """Fit on `X` and return its own graph. `y` is ignored."""
        return self.fit(X).transform(self.corpus_.texts)
