"""Reference texts, prepared once and searched many times."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastncd import _native
from fastncd._base.arguments import thread_count, whole_number
from fastncd._base.arrays import Floats, Ints
from fastncd._base.memory import check_memory
from fastncd._base.progress import Progress, reporting
from fastncd._base.texts import Texts, as_bytes
from fastncd.distance.options import DistanceOptions

_T = TypeVar("_T")
_DEFAULT_OPTIONS = DistanceOptions()


class Corpus:
    """Reference texts and the distance to them. A repeated text is prepared and measured once.

    Many threads may search one corpus, but not while another extends it: the estimators hold a
    lock for that. A `progress` function gets (pairs done, pairs in all).

    >>> corpus = Corpus(["the cat sat on the mat", "shares fell on Monday"])
    >>> corpus.kneighbors(["shares fell on Friday"], 1)[1]
    array([[1]])
    """

    def __init__(
        self, texts: Texts, options: DistanceOptions = _DEFAULT_OPTIONS, *, n_jobs: int | None = -1
    ) -> None:
        self.options, self.n_jobs = options, n_jobs
        self.texts: list[bytes] = []
        self._measure = options.measure()
        self._native = _native.Corpus(self._measure, options.search == "index")
        self.extend(texts)

    def __len__(self) -> int:
        return len(self.texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Corpus, n_jobs=self.n_jobs), (self.texts, self.options)

    def _threads(self) -> int:
        # A user's function may not be safe to call from several threads, so it gets one thread
        # unless `n_jobs` names a number.
        if self.n_jobs == -1 and callable(self.options.compressor):
            return 1
        return thread_count(self.n_jobs)

    def _candidates(self) -> int | None:
        return self.options.candidates and min(int(self.options.candidates), 1 << 32)

    def extend(self, texts: Texts) -> None:
        """Add references, without preparing the old ones again."""
        data = as_bytes(texts)
        needed = self._measure.corpus_bytes(list(map(len, data)), self.options.search == "index")
        check_memory(needed, f"preparing {len(data):,} texts", "Use fewer or shorter texts.")
        try:
            self._native.extend(data, self._threads())
        finally:
            # Ctrl-C may arrive just after the extension has added the texts.
            if len(self._native) > len(self.texts):
                self.texts.extend(data)

    def search_costs_ns(self, queries: list[bytes]) -> Floats:
        """Roughly how long one core takes to search for each query. Nothing is timed."""
        sizes = list(map(len, queries)), list(map(len, set(self.texts)))
        indexed = self.options.search == "index"
        return np.array(self._measure.search_costs_ns(*sizes, indexed, self._candidates()))

    def distances(
        self,
        queries: Texts,
        *,
        dtype: DTypeLike = np.float64,
        out: NDArray[Any] | None = None,
        progress: Progress = None,
    ) -> NDArray[Any]:
        """The distance from each query (a row) to each reference (a column)."""
        data = as_bytes(queries, "queries")
        out = output_matrix((len(data), len(self)), dtype, out)
        self._search(self._native.distances, data, out, progress=progress)
        return out

    def lengths(
        self, queries: Texts
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """The compressed lengths of the queries, of the references, and of each pair."""
        data = as_bytes(queries, "queries")
        pairs = output_matrix((len(data), len(self)), np.float64, None)
        if not pairs.size:
            own = self._measure.length
            return np.array([own(x) for x in data]), np.array([own(y) for y in self.texts]), pairs
        of_queries, of_references = self._native.lengths(data, pairs, self._threads())
        return np.array(of_queries), np.array(of_references), pairs

    def kneighbors(
        self,
        queries: Texts,
        k: int,
        *,
        exclude: ArrayLike | None = None,
        exact: bool = False,
        progress: Progress = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The distances and indices of each query's `k` nearest references, nearest first.

        `exclude` names, for each query, one reference to leave out. `exact` bypasses the index.
        """
        data = as_bytes(queries, "queries")
        k = whole_number("n_neighbors", k, least=1)
        available = len(self) - (exclude is not None)
        if k > available:
            raise ValueError(f"n_neighbors is {k}, but there are only {available} texts to search")
        excluded = None if exclude is None else np.asarray(exclude).tolist()
        if excluded is not None and len(excluded) != len(data):
            raise ValueError(f"exclude has {len(excluded)} entries for {len(data)} queries")
        found = np.empty((len(data), k)), np.empty((len(data), k), dtype=np.intp)
        search = exact, self._candidates()
        self._search(self._native.nearest, data, excluded, search, found, progress=progress)
        return found

    def ballots(
        self,
        queries: list[bytes],
        codes: Ints,
        weights: Floats,
        k: int,
        *,
        leave_out_copies: bool = False,
        progress: Progress = None,
    ) -> _native.Ballots:
        """Search for what a vote of up to `k` neighbours needs.

        `codes` and `weights` hold the class number and the sample weight of each reference.
        """
        labels, sizes = (codes, weights), (k, self._candidates())
        search = partial(_native.Ballots.search, self._native, labels, sizes, leave_out_copies)
        return self._search(search, queries, progress=progress)

    def recall(self, queries: Texts, k: int = 10) -> float:
        """The share of the true `k` nearest that the search finds; a tie in distance counts."""
        data = as_bytes(queries, "queries")
        if not data:
            raise ValueError("recall needs at least one query")
        true, _ = self.kneighbors(data, k, exact=True)
        found, _ = self.kneighbors(data, k)
        return float(np.mean(found <= true[:, -1:]))

    def _search(
        self,
        native: Callable[..., _T],
        queries: list[bytes],
        *arguments: object,
        progress: Progress,
    ) -> _T:
        if not progress:
            return native(queries, *arguments, self._threads(), None)
        total, distinct = len(queries) * len(self), max(self._native.document_count(), 1)
        with reporting(progress, "Measuring") as report:
            assert report is not None

            def advance(measured: int) -> None:
                report(min(measured * len(self) // distinct, total), total)

            result = native(queries, *arguments, self._threads(), advance)
            report(total, total)
        return result


def output_matrix(
    shape: tuple[int, int], dtype: DTypeLike, out: NDArray[Any] | None
) -> NDArray[Any]:
    """Check the caller's `out`, or make a matrix if memory can hold it."""
    if out is not None and not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    dtype = np.dtype(dtype) if out is None else out.dtype
    if dtype not in (np.float64, np.float32):
        raise TypeError(f"distances are float64 or float32, not {dtype}")
    if out is None:
        check_memory(
            shape[0] * shape[1] * dtype.itemsize,
            f"a {shape[0]:,} x {shape[1]:,} matrix",
            "Pass out= (a numpy.memmap works), or use NearestNeighbors.kneighbors, which never "
            "holds the matrix.",
        )
        return np.empty(shape, dtype)
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}")
    if not (out.flags.writeable and out.flags.aligned):
        raise ValueError("out must be writable and aligned")
    return out
