"""The neighbour models as scikit-learn estimators."""

from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fastncd._base.rwlock import writes
from fastncd._base.text_estimator import TextEstimator
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.distance.corpus import Compressor
from fastncd.distance.options import check_choice
from fastncd.neighbors.base import NeighborsBase
from fastncd.neighbors.classifier import NeighborClassifier

_Self = TypeVar("_Self", bound="NearestNeighbors")


class NCDClassifier(ClassifierMixin, TextEstimator, NeighborClassifier):  # type: ignore[misc]
    """Classify a text by the training texts that compress best together with it.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        How many neighbours vote. ``"auto"`` chooses by leave-one-out on accuracy and macro F1
        together, from a sample that takes a few seconds at most. A number costs nothing at fit.
    weights : {"linear", "uniform", "distance"}, default="linear"
        A neighbour at distance d weighs ``d[k+1] - d``, 1, or ``1 / d``. Weights that are undefined
        or all zero become uniform. Except under ``"uniform"``, neighbours identical to the query
        decide the vote alone.
    tie_break : {"decrement", "nearest", "distance", "prior", "random"}, default="decrement"
        Drop the furthest neighbour until one class leads; or take the class with the nearest
        neighbour, the least summed distance or the most training texts; or draw lots. A tie that
        remains goes to the nearer neighbour.
    class_weight : "balanced" or dict, optional
        A factor on the votes for each class. ``"balanced"`` is inverse to the class's size.
    search, candidates
        As in `NearestNeighbors`.
    random_state : int, RandomState or None, default=0
        Seeds the sample for ``"auto"`` and random tie-breaks.
    compressor, level, metric, separator, order, engine, n_jobs
        As in `fastncd.cdist`. ``compressor="lz77"`` is faster than the default and usually more
        accurate, but its numbers are not gzip's.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_ : ndarray of shape (n_classes,)
        The training texts in each class.
    n_neighbors_ : int
        The number of neighbours that vote.

    Examples
    --------
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = NCDClassifier().fit(texts, ["sport", "money"])
    >>> model.predict(["interest rates fell at the bank"])
    array(['money'], dtype=object)
    """


class NearestNeighbors(TextEstimator, NeighborsBase):
    """Find the texts that compress best together with a query.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours `kneighbors` returns.
    search : {"exact", "index"}, default="exact"
        ``"index"`` shortlists candidates by shared n-grams and measures only those. Every distance
        is still exact, but a neighbour may be missed; `recall` says how often.
    candidates : int, optional
        The length of that shortlist: more is slower and misses fewer. By default it adapts to the
        training set.
    compressor, level, metric, separator, order, engine, n_jobs
        As in `fastncd.cdist`.

    Examples
    --------
    >>> texts = ["the cat sat on the mat", "shares fell on Monday", "the cat sat on the sofa"]
    >>> finder = NearestNeighbors(1).fit(texts)
    >>> finder.kneighbors(["shares fell on Friday"], return_distance=False)
    array([[1]])
    >>> finder.kneighbors(return_distance=False)[[0, 2], 0]
    array([2, 0])
    """

    def fit(self: _Self, X: Texts, y: object = None) -> _Self:
        """Prepare the texts to search. `y` is ignored."""
        self._check_parameters()
        self._adopt(self._prepare(as_bytes(X, "X")))
        return self

    @writes
    def partial_fit(self, X: Texts, y: object = None) -> "NearestNeighbors":
        """Add texts to search, without preparing the old ones again. `y` is ignored."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self.corpus_.extend(as_bytes(X, "X"))
        return self

    def _check_parameters(self) -> None:
        self._k()

    def _restore_state(self, state: dict[str, Any]) -> None:
        self._check_parameters()
        super()._restore_state(state)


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

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        search: str = "exact",
        candidates: int | None = None,
        compressor: Compressor = "auto",
        level: int | None = None,
        metric: str = "ncd",
        separator: Text = " ",
        order: str = "query-first",
        engine: str = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            n_neighbors,
            search=search,
            candidates=candidates,
            compressor=compressor,
            level=level,
            metric=metric,
            separator=separator,
            order=order,
            engine=engine,
            n_jobs=n_jobs,
        )
        self.mode = mode

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("mode", self.mode, ("distance", "connectivity"))

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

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
