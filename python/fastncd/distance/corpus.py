"""Reference texts, prepared once and searched many times."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastncd import _native
from fastncd._base.arguments import thread_count, whole_number
from fastncd._base.memory import check_memory
from fastncd._base.progress import Progress, reporting
from fastncd._base.texts import Texts, as_bytes
from fastncd.distance.options import INDEXABLE, DistanceOptions

# What the kernel's tables take for each byte of a text, and for each text.
_TABLE_BYTES = {"query-first": (4, 200), "reference-first": (4, 450), "symmetric": (8, 500)}
_LONGEST_WITH_TABLES = 32_506

_DEFAULT_OPTIONS = DistanceOptions()


class Corpus:
    """Reference texts and the distance to them.

    Many threads may search one corpus, but not while another extends it: the estimators' lock sees
    to that. A `progress` function gets (pairs done, pairs in all).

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
        # A user's function may not be safe to call from several threads, so it must be asked for.
        if self.n_jobs == -1 and callable(self.options.compressor):
            return 1
        return thread_count(self.n_jobs)

    def _bytes_for(self, texts: list[bytes]) -> int:
        """About the memory that `texts` take once they are prepared."""
        options, size = self.options, sum(map(len, texts))
        needed = size + 50 * len(texts)
        if options.compressor in INDEXABLE and options.engine != "flate2":
            short = sum([len(text) for text in texts if len(text) <= _LONGEST_WITH_TABLES])
            a_byte, a_text = _TABLE_BYTES[options.order]
            needed += a_byte * short + a_text * len(texts)
            if options.search == "index":
                needed += 3 * short + 150 * len(texts)
        return needed

    def extend(self, texts: Texts) -> None:
        """Add references, without preparing the old ones again."""
        data = as_bytes(texts)
        advice = "Use fewer or shorter texts."
        check_memory(self._bytes_for(data), f"preparing {len(data):,} texts", advice)
        self._native.extend(data, self._threads())
        self.texts.extend(data)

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
        if self.options.compressor == "auto":
            raise ValueError("lengths need one codec for every row: name a compressor")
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

        `exclude` names one reference a query to leave out. `exact` bypasses the index.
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
        candidates = self.options.candidates
        search = exact, candidates and min(int(candidates), 1 << 32)
        self._search(self._native.nearest, data, excluded, search, found, progress=progress)
        return found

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
        native: Callable[..., None],
        queries: list[bytes],
        *arguments: object,
        progress: Progress,
    ) -> None:
        total = len(queries) * len(self)
        with reporting(progress, "Measuring") as report:
            native(queries, *arguments, self._threads(), report and (lambda n: report(n, total)))
            if report:
                report(total, total)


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
