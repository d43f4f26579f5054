"""Array types, and small computations that need NumPy only."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def softmax(scores: Floats) -> Floats:
    """Turn each row of scores into probabilities. Importing SciPy's would slow every command.

    >>> softmax(np.array([[0.0, 0.0, -np.inf]]))
    array([[0.5, 0.5, 0. ]])
    """
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def rank_within_class(codes: Ints) -> Ints:
    """For each row, how many earlier rows have the same class number.

    >>> rank_within_class(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    by_class = codes.argsort(kind="stable")
    grouped = codes[by_class]
    ranks = np.empty(len(codes), np.intp)
    ranks[by_class] = np.arange(len(codes)) - grouped.searchsorted(grouped)
    return ranks
