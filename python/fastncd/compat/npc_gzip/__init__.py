"""The interface of the npc-gzip package, version 0.1.1, under the same module paths.

Write ``fastncd.compat.npc_gzip`` where you wrote ``npc_gzip``. The migration page of the manual
lists what differs.
"""

from . import aggregations, compressors, distance, exceptions, knn_classifier, utils
from .distance import Distance
from .exceptions import (
    AllOrNoneException,
    CompressedValuesEqualZero,
    InputLabelEqualLengthException,
    InvalidCompressorException,
    InvalidObjectTypeException,
    InvalidShapeException,
    MissingDependencyException,
    StringTooShortException,
    UnsupportedDistanceMetricException,
)
from .utils import generate_dataset, generate_sentence

__all__ = [
    "AllOrNoneException",
    "CompressedValuesEqualZero",
    "Distance",
    "InputLabelEqualLengthException",
    "InvalidCompressorException",
    "InvalidObjectTypeException",
    "InvalidShapeException",
    "MissingDependencyException",
    "StringTooShortException",
    "UnsupportedDistanceMetricException",
    "aggregations",
    "compressors",
    "distance",
    "exceptions",
    "generate_dataset",
    "generate_sentence",
    "knn_classifier",
    "utils",
]
