"""What the neighbour models share: the distance options, prepared texts, and searching them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, overload

import numpy as np

from fastncd._base.arguments import whole_number
from fastncd._base.arrays import Floats, Ints
from fastncd._base.estimator import Estimator
from fastncd._base.progress import Progress
from fastncd._base.rwlock import reads
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import Compressor, DistanceOptions


@dataclass(eq=False, repr=False)
class NeighborsBase(Estimator):
    """An estimator that searches its training texts. Its fields are the constructor's arguments."""

    n_neighbors: Any = 5
    _: KW_ONLY
    search: str = "exact"
    candidates: int | None = None
    compressor: Compressor = "auto"
    level: int | None = None
    metric: str = "ncd"
    separator: Text = " "
    order: str = "query-first"
    engine: str = "auto"
    n_jobs: int | None = -1

    @property
    def corpus_(self) -> Corpus:
        """The prepared training texts. They are prepared again if a distance option changes."""
        self.check_fitted()
        if self._corpus.options != DistanceOptions.of(self):
            self._corpus: Corpus = self._prepare(self._corpus.texts)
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
        progress: Progress = None,
    ) -> tuple[Floats, Ints]: ...

    @overload
    def kneighbors(
        self,
        X: Texts | None = None,
        n_neighbors: int | None = None,
        *,
        return_distance: Literal[False],
        progress: Progress = None,
    ) -> Ints: ...

    @reads
    def kneighbors(
        self,
        X: Texts | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        progress: Progress = None,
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
        progress : bool or callable, optional
            True shows a bar. A function is called now and then with (work done, work in all).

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

    @reads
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
        return Corpus(texts, DistanceOptions.of(self), n_jobs=self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return "_corpus" in vars(self)
