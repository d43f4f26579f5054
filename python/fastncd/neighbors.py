"""Nearest neighbours by compression distance, as scikit-learn estimators."""

from operator import attrgetter
from typing import Any, Literal, TypeVar, overload

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from fastncd._options import check_choice, whole_number
from fastncd._texts import Text, Texts, as_bytes
from fastncd.corpus import Compressor, Corpus, Progress
from fastncd.voting import Floats, Ints

_Self = TypeVar("_Self", bound="NeighborsBase")

_OPTIONS = (
    "compressor",
    "level",
    "metric",
    "separator",
    "order",
    "engine",
    "search",
    "candidates",
)
_options_of = attrgetter(*_OPTIONS)


class NeighborsBase(BaseEstimator):  # type: ignore[misc]
    """What the neighbour estimators share: prepared training texts, and searching them."""

    def __init__(
        self,
        n_neighbors: Any = 5,
        *,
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
        self.n_neighbors = n_neighbors
        self.search = search
        self.candidates = candidates
        self.compressor = compressor
        self.level = level
        self.metric = metric
        self.separator = separator
        self.order = order
        self.engine = engine
        self.n_jobs = n_jobs

    @property
    def corpus_(self) -> Corpus:
        """The prepared training texts. They follow any later `set_params`."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        if self._corpus_options != _options_of(self):
            self._adopt(self._prepare(self._corpus.texts))
        self._corpus.n_jobs = self.n_jobs
        return self._corpus

    @property
    def n_samples_fit_(self) -> int:
        """The number of training texts."""
        return len(self.corpus_)

    @overload
    def kneighbors(
        self,
        X: Texts | None = None,
        n_neighbors: int | None = None,
        return_distance: Literal[True] = True,
        *,
        progress: Progress | None = None,
    ) -> tuple[Floats, Ints]: ...

    @overload
    def kneighbors(
        self,
        X: Texts | None = None,
        n_neighbors: int | None = None,
        *,
        return_distance: Literal[False],
        progress: Progress | None = None,
    ) -> Ints: ...

    def kneighbors(
        self,
        X: Texts | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        progress: Progress | None = None,
    ) -> tuple[Floats, Ints] | Ints:
        """Find each text's nearest training texts, without ever holding the distance matrix.

        Parameters
        ----------
        X : collection of str or bytes, optional
            The queries. Without it, each training text is a query and is left out of its own
            neighbours.
        n_neighbors : int, optional
            How many to find; by default, the estimator's own number.
        return_distance : bool
        progress : callable, optional
            Called now and then with (work done, work in all).

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Left out unless `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
            Positions in the training set. Each row is sorted by (distance, position).
        """
        corpus = self.corpus_
        k = self._k() if n_neighbors is None else n_neighbors
        if X is None:
            own = np.arange(len(corpus))
            found = corpus.kneighbors(corpus.texts, k, exclude=own, progress=progress)
        else:
            found = corpus.kneighbors(as_bytes(X, "X"), k, progress=progress)
        return found if return_distance else found[1]

    def recall(self, X: Texts, k: int = 10) -> float:
        """The share of the true `k` nearest neighbours of `X` that ``search="index"`` finds.

        A tie in distance counts as found. This runs the exact search too, so pass a sample of a
        hundred queries or so.
        """
        corpus = self.corpus_
        return corpus.recall(as_bytes(X, "X"), min(whole_number("k", k, least=1), len(corpus)))

    def _k(self) -> int:
        return whole_number("n_neighbors", self.n_neighbors, least=1)

    def _prepare(self, texts: list[bytes]) -> Corpus:
        if not texts:
            raise ValueError(f"{type(self).__name__} needs at least one training text")
        options = dict(zip(_OPTIONS, _options_of(self), strict=True))
        return Corpus(texts, n_jobs=self.n_jobs, **options)

    def _adopt(self, corpus: Corpus) -> None:
        self._corpus, self._corpus_options = corpus, _options_of(self)

    def _saved_state(self) -> dict[str, Any]:
        return {"texts": self.corpus_.texts}

    def _restore_state(self, state: dict[str, Any]) -> None:
        texts = state.get("texts")
        if not isinstance(texts, list) or set(map(type, texts)) != {bytes}:
            raise ValueError("the saved training texts are missing or damaged")
        self._adopt(self._prepare(texts))

    def __sklearn_is_fitted__(self) -> bool:
        return "_corpus_options" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


class NearestNeighbors(NeighborsBase):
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
