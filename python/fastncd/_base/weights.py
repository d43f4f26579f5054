"""Checks of `sample_weight` and `class_weight`, for every classifier."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastncd._base.arrays import Floats, Ints
from fastncd._base.labels import Classes

#: Sums and products of weights up to this size cannot overflow.
MAX_WEIGHT = 1e100


def check_sample_weight(sample_weight: ArrayLike | None, n_texts: int) -> Floats:
    """Return one weight a text: a copy of `sample_weight`, or ones for None.

    >>> check_sample_weight([1, -2], 2)
    Traceback (most recent call last):
    ValueError: sample_weight[1] is -2.0, but a weight must be a number from 0 to 1e+100
    """
    if sample_weight is None:
        return np.ones(n_texts)
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if not weights.ndim:
        weights = np.full(n_texts, weights)
    if weights.shape != (n_texts,):
        raise ValueError(
            f"sample_weight must hold one number for each of the {n_texts:,} texts, but its shape "
            f"is {weights.shape}"
        )
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= MAX_WEIGHT)))):
        raise ValueError(
            f"sample_weight[{bad[0]}] is {weights[bad[0]]}, but a weight must be a number from 0 "
            f"to {MAX_WEIGHT}"
        )
    if n_texts and not weights.any():
        raise ValueError("every sample_weight is zero, so there is nothing to learn from")
    return weights


def class_sizes(codes: Ints, weights: Floats, n_classes: int = 0) -> Floats:
    """The summed weight of each class. The order of the rows does not change even its last bit."""
    order = weights.argsort(kind="stable")
    return np.asarray(np.bincount(codes[order], weights[order], n_classes), np.float64)


def class_factors(class_weight: object, classes: Classes, sizes: NDArray[Any]) -> Floats | None:
    """The factor that `class_weight` gives each class. `sizes` are counts or summed weights."""
    if class_weight is None:
        return None
    if isinstance(class_weight, Mapping):
        factors = [class_weight.get(label, 1.0) for label in classes.tolist()]
        if not all(isinstance(x, Real) and 0 < float(x) < math.inf for x in factors):
            raise ValueError("the values of class_weight must be positive numbers")
        return np.array(factors, np.float64)
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(f"class_weight must be 'balanced', a dict or None, not {class_weight!r}")
    return np.asarray(sizes.sum() / (np.count_nonzero(sizes) * np.where(sizes > 0, sizes, 1)))


def check_class_weight_keys(class_weight: object, classes: Classes) -> None:
    """Refuse a dict that seems to misspell a label.

    A cross-validation fold may lack a class. So a key that is no label counts as a misspelling
    only if some label has no key either.
    """
    if isinstance(class_weight, Mapping):
        labels = set(classes.tolist())
        if (unknown := class_weight.keys() - labels) and labels - class_weight.keys():
            raise ValueError(f"class_weight names {unknown.pop()!r}, which is not a label")
