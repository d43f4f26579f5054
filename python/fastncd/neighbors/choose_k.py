"""Choosing the number of neighbours by leave-one-out, within a fixed amount of work.

A seeded sample of the training texts is searched once, and every k on a grid is scored on that one
result. The work is priced from the sizes of the texts and never timed, so the choice is the same on
every machine.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastncd._base.arrays import Floats, Ints, rank_within_class
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import Compressor
from fastncd.neighbors.voting import Ballots, Votes


class HeldOut(NamedTuple):
    """The neighbours of a sample of the training texts, and the sample's true class numbers."""

    ballots: Ballots
    truth: Ints


GRID = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
_USUAL_K = 15
# How strongly the choice is held near the usual k. Two values of k a factor of e apart differ by
# about this much over the root of the sample size by chance alone.
_CHANCE = 0.15

_MAX_SAMPLE = 2_000
_MIN_SAMPLE = 10
# A text with more copies than this would widen the search for every other.
_MAX_COPIES = 200
# About four seconds of one core, in nanoseconds.
_BUDGET = 4e9

# Rough nanoseconds (a pair, a byte of the query, a byte of the reference).
_KERNEL = (500, 0, 3)
_PRICES = {
    "lz77": (200, 0, 2),
    "zlib": (6_000, 25, 25),
    "lz4": (500, 2, 2),
    "zstd": (5_000, 15, 15),
    "slow zstd": (10_000, 200, 200),
    "bz2": (200_000, 120, 120),
    "lzma": (500_000, 200, 200),
    "function": (15_000, 40, 40),
}
_LOWEST_KERNEL_LEVEL = 4
_SLOW_ZSTD_LEVEL = 11
# A longer query has more places to match at: this many bytes double the kernel's price.
_CROWDED_QUERY = 4_000
# Beyond this a query leaves the kernel: for zstd under "auto", and for zlib under the other names.
LONG_QUERY = 16 * 1024
# The index measures about this many candidates in full, and glances at the rest.
_SHORTLIST, _GLANCE = 1_000, 0.03


def search_costs(
    query_sizes: Ints,
    reference_sizes: Ints,
    *,
    compressor: Compressor,
    level: int | None,
    order: str,
    search: str,
    candidates: int | None,
) -> Floats:
    """Roughly how many nanoseconds of one core each query's search takes."""

    def priced(price: tuple[int, int, int]) -> Floats:
        pair, query_byte, reference_byte = map(float, price)
        each = pair + query_byte * query_sizes + reference_byte * float(reference_sizes.mean())
        return np.asarray(each * len(reference_sizes), np.float64)

    name = compressor if isinstance(compressor, str) else "function"
    crowding = 1 + np.minimum(query_sizes, LONG_QUERY) / _CROWDED_QUERY
    if name in ("auto", "gzip", "zlib", "deflate"):
        on_kernel = level is None or level >= _LOWEST_KERNEL_LEVEL
        short = priced(_KERNEL) * crowding if on_kernel else priced(_PRICES["zlib"])
        long = priced(_PRICES["zstd" if name == "auto" else "zlib"])
        costs = np.where(query_sizes > LONG_QUERY, long, short)
    elif name == "lz77":
        costs = priced(_PRICES[name]) * crowding
    else:
        slow = name == "zstd" and (level or 0) >= _SLOW_ZSTD_LEVEL
        costs = priced(_PRICES["slow zstd" if slow else name])
    if search == "index":
        costs = costs * min(1, (candidates or _SHORTLIST) / len(reference_sizes) + _GLANCE)
    return costs * (2 if order == "symmetric" else 1)


def hold_out(corpus: Corpus, codes: Ints, costs: Floats, seed: int) -> HeldOut | None:
    """Search for a sample of the training texts, each of whose searches is priced in `costs`.

    Returns their neighbours and their true classes, or None if that is too dear or tells nothing.
    """
    if codes.min() == codes.max():
        return None
    rows, copies = sample_rows(corpus.texts, codes, costs, seed)
    width = min(GRID[-1] + 1, len(corpus) - copies)
    if not len(rows) or width < 2:
        return None
    return HeldOut(_search_without_copies(corpus, codes, rows, width, copies), codes[rows])


def best_k(held_out: HeldOut | None, codes: Ints, count: Callable[[Ballots, int], Votes]) -> int:
    """The k under which `count` does best on accuracy and macro F1 together.

    Where the evidence is thin, the choice stays near the usual k, or near the size of a typical
    class if that is smaller. `codes` holds the class of every training text.
    """
    sizes = np.bincount(codes)
    ranked = np.sort(sizes[sizes > 0])
    if len(ranked) == 1:
        return 1
    usual = int(min(_USUAL_K, ranked[(len(ranked) - 1) // 2]))
    if held_out is None:
        return usual
    ballots, truth = held_out
    # Linear weights need one neighbour beyond those that vote.
    grid = np.array([k for k in GRID if k == 1 or k < ballots.codes.shape[1]])
    stands_for = sizes[truth] / np.bincount(truth)[truth]
    scores = np.array([_score(truth, count(ballots, int(k)).winners, stands_for) for k in grid])
    scores -= _CHANCE * np.abs(np.log(grid / usual)) / np.sqrt(len(truth))
    # Rounding hides the order in which the classes were summed, which follows their names.
    return int(grid[scores.round(10).argmax()])


def sample_rows(texts: list[bytes], codes: Ints, costs: Floats, seed: int) -> tuple[Ints, int]:
    """The rows to search for, and the most copies that any of their texts has."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(costs * _MIN_SAMPLE <= _BUDGET))
    # Classes take turns in proportion to the root of their size: macro F1 needs the rare ones.
    turn = rank_within_class(codes[rows]) + 0.5
    rows = rows[(turn / np.sqrt(np.bincount(codes)[codes[rows]])).argsort(kind="stable")]

    counts = Counter(texts)
    chosen: dict[bytes, int] = {}
    spent = 0.0
    for row in rows.tolist():
        if texts[row] not in chosen and counts[texts[row]] <= _MAX_COPIES:
            spent += costs[row]
            if spent > _BUDGET or len(chosen) == _MAX_SAMPLE:
                break
            chosen[texts[row]] = row
    return np.array(list(chosen.values()), np.intp), max(map(counts.__getitem__, chosen), default=0)


def _search_without_copies(
    corpus: Corpus, codes: Ints, rows: Ints, width: int, copies: int
) -> Ballots:
    """The neighbours of training rows, as if no copy of the row's text had been trained on.

    A copy left in would answer for its twin, and make every k look as good as k=1.
    """
    queries = [corpus.texts[row] for row in rows]
    found = Ballots.gather(
        queries, corpus.texts, codes, *corpus.kneighbors(queries, width + copies)
    )
    keep = np.arange(len(rows))[:, None], found.identical.argsort(kind="stable")[:, :width]
    return replace(
        found,
        distances=found.distances[keep],
        indices=found.indices[keep],
        codes=found.codes[keep],
        identical=found.identical[keep],
    )


def _score(truth: Ints, predicted: Ints, weights: NDArray[np.float64]) -> float:
    """The mean of accuracy and macro F1.

    scikit-learn's metrics check their input for longer than a small training set takes to search.
    """
    n_classes = int(max(truth.max(), predicted.max())) + 1
    actual = np.bincount(truth, weights, n_classes)
    claimed = np.bincount(predicted, weights, n_classes)
    right = np.bincount(truth, weights * (truth == predicted), n_classes)
    seen = actual > 0
    f1 = 2 * right[seen] / (actual + claimed)[seen]
    return float(right.sum() / actual.sum() + f1.mean()) / 2
