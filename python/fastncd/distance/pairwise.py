"""Compressed lengths and distances."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastncd._base.arguments import thread_count
from fastncd._base.progress import Progress
from fastncd._base.texts import Text, Texts, as_bytes, text_bytes
from fastncd.distance.corpus import Corpus, output_matrix
from fastncd.distance.options import Compressor, DistanceOptions

# Up to this many pairs of short texts are compressed directly, as preparing them takes longer.
_FEW_PAIRS = 3
_SHORT_TEXT = 1024


def compressed_length(
    text: Text, *, compressor: Compressor = "auto", level: int | None = None
) -> int | float:
    """The length of one text, compressed.

    Parameters
    ----------
    text : str or bytes
        A str is encoded as UTF-8.
    compressor, level
        As in `cdist`.

    Returns
    -------
    int or float
        Bytes; for "lz77", bits, which need not be whole.

    Examples
    --------
    >>> compressed_length("to be or not to be")
    35
    """
    measure = DistanceOptions(compressor, level).measure()
    length = measure.length(text_bytes(text))
    return int(length) if length.is_integer() and not measure.counts_bits() else length


def ncd(
    x: Text,
    y: Text,
    *,
    compressor: Compressor = "auto",
    level: int | None = None,
    metric: str = "ncd",
    separator: Text = " ",
    order: str = "query-first",
    engine: str = "auto",
    n_jobs: int | None = -1,
) -> float:
    """The distance from the query `x` to the reference `y`. The options are those of `cdist`.

    Examples
    --------
    >>> round(ncd("the cat sat on the mat", "the cat sat on the hat"), 3)
    0.154
    """
    if n_jobs != -1:
        thread_count(n_jobs)
    measure = DistanceOptions(compressor, level, metric, separator, order, engine).measure()
    return measure.distance(text_bytes(x, "x"), text_bytes(y, "y"))


def cdist(
    queries: Texts,
    references: Texts | None = None,
    *,
    compressor: Compressor = "auto",
    level: int | None = None,
    metric: str = "ncd",
    separator: Text = " ",
    order: str = "query-first",
    engine: str = "auto",
    n_jobs: int | None = -1,
    dtype: DTypeLike = np.float64,
    out: NDArray[Any] | None = None,
    progress: Progress = None,
) -> NDArray[Any]:
    """The distance from every query to every reference.

    Parameters
    ----------
    queries, references : collections of str or bytes
        Lists, iterables, or NumPy, pandas, Polars or Arrow columns, taken by position. Without
        `references`, the queries are measured against themselves.
    compressor : str or callable
        "auto" gives gzip's exact number for a pair that fits gzip's window of 32,506 bytes, and
        goes on in the same way with no window for a longer pair. "gzip" always gives gzip's own
        number. "lz77" is faster than gzip and usually classifies better. The others are "zlib",
        "deflate", "zstd", "lz4", "bz2", "lzma", and a function from bytes to a length.
    level : int, optional
        The default is that of the compressor's Python module. For "auto" it is gzip's 9.
    metric : {"ncd", "cdm", "clm"}
    separator : str or bytes
        What stands between the two texts.
    order : {"query-first", "reference-first", "symmetric"}
        Which text comes first; "symmetric" takes the smaller of the two distances.
    engine : {"auto", "flate2", "avx512", "avx2", "sse4.2", "portable"}
        "flate2" compresses every pair for real, and the last four pin the kernel's instructions.
        All give the same numbers.
    n_jobs : int
        Threads; -1 is every core. A callable gets one thread unless you name a number.
    dtype : float64 or float32
    out : ndarray, optional
        Where to write, such as a `numpy.memmap`. Its dtype wins over `dtype`.
    progress : bool or callable, optional
        True shows a bar. A function is called with (pairs done, pairs in all) about ten times a
        second, and at the end.

    Returns
    -------
    ndarray of shape (queries, references)
        The matrix is not symmetric unless `order` says so, and its diagonal is not zero.

    Examples
    --------
    >>> cdist(["the cat sat on the mat"], ["the cat sat on the hat", "shares fell"]).round(2)
    array([[0.15, 0.46]])
    """
    rows = as_bytes(queries, "queries")
    columns = rows if references is None else as_bytes(references, "references")
    out = output_matrix((len(rows), len(columns)), dtype, out)
    options = DistanceOptions(compressor, level, metric, separator, order, engine)
    if 0 < out.size <= _FEW_PAIRS and not progress and max(map(len, rows + columns)) <= _SHORT_TEXT:
        thread_count(n_jobs)
        distance = options.measure().distance
        out[...] = [[distance(x, y) for y in columns] for x in rows]
        return out
    return Corpus(columns, options, n_jobs=n_jobs).distances(rows, out=out, progress=progress)
