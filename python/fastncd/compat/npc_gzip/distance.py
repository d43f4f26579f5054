"""Distances from compressed lengths that the caller already has."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .exceptions import CompressedValuesEqualZero, InvalidShapeException


class Distance:
    """Element-wise distances, given the lengths of a, of b, and of the two joined.

    Examples
    --------
    >>> distance = Distance([100], [100], [150])
    >>> distance.ncd, distance.cdm, distance.clm.round(3)
    (array([0.5]), array([0.75]), array([0.667]))
    """

    def __init__(
        self,
        compressed_values_a: ArrayLike,
        compressed_values_b: ArrayLike,
        compressed_values_ab: ArrayLike,
    ) -> None:
        a, b, ab = map(np.asarray, (compressed_values_a, compressed_values_b, compressed_values_ab))
        if len({a.shape, b.shape, ab.shape}) > 1:
            raise InvalidShapeException(a, b, ab, "Distance")
        self.compressed_values_a, self.compressed_values_b, self.compressed_values_ab = a, b, ab

    @property
    def ncd(self) -> NDArray[np.float64]:
        """``(ab - min(a, b)) / max(a, b)``"""
        return np.asarray(self._ncd(*self._lengths()))

    @property
    def cdm(self) -> NDArray[np.float64]:
        """``ab / (a + b)``"""
        return np.asarray(self._cdm(*self._lengths()))

    @property
    def clm(self) -> NDArray[np.float64]:
        """``1 - (a + b - ab) / ab``"""
        return np.asarray(self._clm(*self._lengths()))

    @property
    def mse(self) -> NDArray[np.float64]:
        """``(a - b) ** 2``"""
        a, b, _ = self._lengths()
        return np.asarray((a - b) ** 2)

    def _lengths(self) -> list[NDArray[np.float64]]:
        arrays = self.compressed_values_a, self.compressed_values_b, self.compressed_values_ab
        return [np.asarray(array, np.float64) for array in arrays]

    # npc-gzip's documentation calls these four with plain numbers.

    def _ncd(self, a: Any, b: Any, ab: Any) -> Any:
        return _ratio(ab - np.minimum(a, b), np.maximum(a, b))

    def _cdm(self, a: Any, b: Any, ab: Any) -> Any:
        return _ratio(ab, a + b)

    def _clm(self, a: Any, b: Any, ab: Any) -> Any:
        return 1 - _ratio(a + b - ab, ab)

    def _mse(self, a: ArrayLike, b: ArrayLike) -> Any:
        errors = np.ravel(a).astype(np.float64) - np.ravel(b)
        return _ratio(errors @ errors, len(errors))


def _ratio(numerator: Any, denominator: Any) -> Any:
    if not np.all(denominator):
        raise CompressedValuesEqualZero(denominator, function_name="Distance")
    return numerator / denominator
