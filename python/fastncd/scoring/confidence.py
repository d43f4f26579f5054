"""A prediction and its confidence, as ``predict`` writes them and ``evaluate`` scores them."""

from typing import Any

import numpy as np

from fastncd._base.arrays import Floats, Ints
from fastncd._base.pipelines import final_step
from fastncd._base.protocols import ProbabilisticClassifier

#: Confidences are rounded, because the last bits of a matrix product vary with the batch.
DECIMALS = 6
#: The most (text, class) probabilities that are asked of a model at once.
MAX_PROBABILITIES = 1 << 22


def check_classifier(model: Any) -> None:
    """Refuse a model that is not a classifier with probabilities."""
    final = final_step(model)
    if not isinstance(final, ProbabilisticClassifier):
        raise TypeError(f"{type(final).__name__} is not a classifier with probabilities")


def as_confidence(probabilities: Floats) -> Floats:
    """Probabilities, rounded to `DECIMALS`."""
    return np.asarray(probabilities, np.float64).round(DECIMALS)


def top_classes(probabilities: Floats, count: int) -> tuple[Ints, Floats]:
    """The `count` likeliest classes of each text and their confidences, one row for each rank.

    Equally likely classes go by their numbers. A class with no probability at all is not ranked:
    its place has the class number -1.

    >>> codes, confidences = top_classes(np.array([[0.25, 0.0, 0.75]]), 3)
    >>> codes.ravel().tolist(), confidences.ravel().tolist()
    ([2, 0, -1], [0.75, 0.25, 0.0])
    """
    left = probabilities if count == 1 else probabilities.copy()
    texts = np.arange(len(left))
    codes, chosen = np.empty((count, len(left)), np.intp), np.empty((count, len(left)))
    for rank in range(count):
        if rank:
            left[texts, codes[rank - 1]] = 0
        codes[rank] = left.argmax(axis=1)
        chosen[rank] = left[texts, codes[rank]]
    codes[1:][chosen[1:] == 0] = -1
    return codes, as_confidence(chosen)
