"""Searching prepared training texts for a query's nearest neighbours."""

import inspect
from operator import attrgetter
from typing import Any, Literal, overload

import numpy as np

from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.distance.corpus import Compressor, Corpus, Progress
from fastncd.distance.options import whole_number
from fastncd.neighbors.voting import Floats, Ints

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


class NeighborsBase:
    """What the neighbour models share: prepared training texts, and searching them."""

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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor, by name."""
        names = sorted(inspect.signature(type(self)).parameters)
        return {name: getattr(self, name) for name in names}

    @property
    def corpus_(self) -> Corpus:
        """The prepared training texts. They follow any later `set_params`."""
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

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
        return {"texts": self.corpus_.texts.copy()}

    def _restore_state(self, state: dict[str, Any]) -> None:
        texts = state.get("texts")
        if not isinstance(texts, list) or set(map(type, texts)) != {bytes}:
            raise ValueError("the saved training texts are missing or damaged")
        self._adopt(self._prepare(texts))

    def __sklearn_is_fitted__(self) -> bool:
        return "_corpus_options" in vars(self)
