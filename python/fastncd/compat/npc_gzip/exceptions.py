"""npc-gzip's exceptions, with its names and arguments."""

from typing import Any

import numpy as np


class _Error(Exception):
    def __init__(self, message: str, function_name: str | None = None) -> None:
        self.message = message if function_name is None else f"{function_name}: {message}"
        super().__init__(self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        # The subclasses take other arguments than the message, so unpickling skips __init__.
        return type(self).__new__, (type(self), self.message), vars(self)


class _BadArgument(ValueError, AssertionError):
    """npc-gzip checks these arguments with ``assert``, so its callers catch AssertionError."""


class InvalidCompressorException(_Error):
    """The object cannot compress."""

    def __init__(self, compression_library: str) -> None:
        super().__init__(f"{compression_library} is not a compressor")


class MissingDependencyException(_Error):
    """This Python lacks a compression module."""

    def __init__(self, compression_library: str) -> None:
        super().__init__(f"this Python was built without the {compression_library} module")


class StringTooShortException(_Error):
    """Two strings are too short to join."""

    def __init__(self, stringa: str, stringb: str, function_name: str | None = None) -> None:
        super().__init__(f"{stringa!r} or {stringb!r} is too short to join", function_name)


class CompressedValuesEqualZero(_Error):
    """A distance would divide by a length of zero."""

    def __init__(
        self,
        compressed_value_a: Any,
        compressed_value_b: Any = None,
        function_name: str | None = None,
    ) -> None:
        super().__init__("the distance would divide by a compressed length of zero", function_name)


class AllOrNoneException(_Error):
    """Only some of three values were given."""

    def __init__(self, a: Any, b: Any, c: Any, function_name: str | None = None) -> None:
        types = ", ".join(type(value).__name__ for value in (a, b, c))
        super().__init__(f"give all three values or none; got {types}", function_name)


class InvalidShapeException(_Error):
    """Three arrays of lengths differ in shape."""

    def __init__(
        self, array_a: Any, array_b: Any, array_c: Any, function_name: str | None = None
    ) -> None:
        shapes = ", ".join(str(np.shape(array)) for array in (array_a, array_b, array_c))
        super().__init__(f"the three arrays must have one shape; got {shapes}", function_name)


class UnsupportedDistanceMetricException(_Error):
    """There is no metric of that name."""

    def __init__(
        self,
        distance_metric: str,
        supported_distance_metrics: list[str] | None = None,
        function_name: str | None = None,
    ) -> None:
        hint = f"; choose from {supported_distance_metrics}" if supported_distance_metrics else ""
        super().__init__(f"unknown distance_metric {distance_metric!r}{hint}", function_name)


class InvalidObjectTypeException(_Error, TypeError):
    """An argument has the wrong type."""

    def __init__(
        self,
        passed_type: object,
        supported_types: list[Any] | None = None,
        function_name: str | None = None,
    ) -> None:
        hint = f"; pass one of {supported_types}" if supported_types else ""
        super().__init__(f"cannot use {passed_type}{hint}", function_name)


class InputLabelEqualLengthException(_Error):
    """The texts and the labels differ in number."""

    def __init__(
        self, training_samples: int, label_samples: int, function_name: str | None = None
    ) -> None:
        message = f"there are {training_samples:,} texts but {label_samples:,} labels"
        super().__init__(message, function_name)
