"""Models and their contents as JSON, with the bulky parts in members of the archive.

Numbers, strings, booleans, null and lists stand for themselves. Every other value is an object
whose ``type`` says what it is. Decoding builds only the classes that are named here.
"""

import os
import re
from collections.abc import Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np

from fastncd._base.pipelines import is_pipeline
from fastncd.io.model_file import foreign
from fastncd.io.model_file.archive import Reading, Writing
from fastncd.methods import model_class
from fastncd.neighbors.classifier import NeighborClassifier

_CLASSES = {
    "CrossEntropyClassifier": "class_models.cross_entropy.CrossEntropyClassifier",
    "MixtureClassifier": "class_models.mixture.MixtureClassifier",
    "NCDClassifier": "neighbors.estimators.NCDClassifier",
    "NCDTransformer": "neighbors.estimators.NCDTransformer",
    "NearestNeighbors": "neighbors.estimators.NearestNeighbors",
    "TextCleaner": "preprocessing.TextCleaner",
}
_NUMERIC = re.compile(r"[<|](b1|[iu][1248]|f[248])")


def _own_type(value: Any) -> str | None:
    """The ``type`` under which one of our own models is saved."""
    if type(value) is NeighborClassifier:
        return "NCDClassifier"
    name = type(value).__name__
    return name if name in _CLASSES and type(value) is model_class(_CLASSES[name]) else None


def check_saveable(model: Any) -> None:
    """Fail before fitting, not after, if saving `model` will need a package that is missing."""
    steps = model.named_steps.values() if is_pipeline(model) else [model]
    if not all(map(_own_type, steps)):
        foreign.skops()


def encode(value: Any, archive: Writing) -> Any:
    """The JSON for `value`."""

    def each(values: Any) -> list[Any]:
        return [encode(item, archive) for item in values]

    def by_name(values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(values, each(values.values()), strict=True))

    match value:
        case np.generic():
            return encode(value.item(), archive)
        case None | bool() | int() | float() | str():
            return value
        case np.random.RandomState():
            return None  # A fitted model keeps the seed that it drew.
        case os.PathLike():
            return os.fspath(value)
        case bytes():
            return {"type": "bytes", "member": archive.add(value)}
        case list([bytes(), *_]):
            lengths = encode(np.fromiter(map(len, value), np.uint32, len(value)), archive)
            return {"type": "texts", "member": archive.add(*value), "lengths": lengths}
        case list():
            return each(value)
        case tuple():
            return {"type": "tuple", "items": each(value)}
        case Set():
            return {"type": "set", "items": each(sorted(value))}
        case Mapping():
            return {"type": "dict", "keys": each(value), "values": each(value.values())}
        case np.ndarray() if value.dtype.kind in "OU" and value.ndim == 1:
            return {"type": "objects", "items": each(value.tolist())}
        case np.ndarray() if value.dtype.kind in "biuf":
            array = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
            member = archive.add(array.reshape(-1).view(np.uint8).data)
            return {
                "type": "array",
                "member": member,
                "dtype": array.dtype.str,
                "shape": array.shape,
            }
    if name := _own_type(value):
        parameters = by_name(value.get_params(deep=False))
        return {"type": name, "parameters": parameters, "state": by_name(value._saved_state())}

    from sklearn.base import BaseEstimator
    from sklearn.pipeline import Pipeline

    if type(value) is Pipeline:
        return {"type": "pipeline", "steps": by_name(dict(value.steps))}
    if isinstance(value, BaseEstimator):
        return {"type": "skops", "member": archive.add(foreign.dumps(value))}
    what = "a Python function" if callable(value) else f"a {type(value).__name__}"
    raise ValueError(f"a model that holds {what} cannot be saved: a model file is data, not code")


def decode(node: Any, archive: Reading, overrides: Mapping[str, Any], bare: bool = False) -> Any:
    """The value that untrusted JSON describes. `overrides` replace estimators' parameters.

    `bare` applies to the outermost value only: a pipeline's steps must be estimators.
    """

    def each(nodes: Any) -> list[Any]:
        return [decode(item, archive, overrides) for item in nodes]

    def by_name(nodes: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(nodes, each(nodes.values()), strict=True))

    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return each(node)
        case {"type": "bytes", "member": str(member)}:
            return archive.take(member)
        case {"type": "texts", "member": str(member), "lengths": lengths}:
            return _split(archive.take(member), decode(lengths, archive, overrides))
        case {"type": "tuple", "items": list(items)}:
            return tuple(each(items))
        case {"type": "set", "items": list(items)}:
            return set(each(items))
        case {"type": "dict", "keys": list(keys), "values": list(values)}:
            return dict(zip(each(keys), each(values), strict=True))
        case {"type": "objects", "items": list(items)}:
            return np.fromiter(each(items), object, len(items))
        case {
            "type": "array",
            "member": str(member),
            "dtype": str(dtype),
            "shape": list(shape),
        } if _NUMERIC.fullmatch(dtype):
            stored = np.frombuffer(archive.take(member), dtype).reshape(shape)
            # An empty array may claim any number of rows, and a loop over them would not end.
            if max(stored.shape, default=0) > max(stored.size, 1 << 20):
                raise ValueError("an array's shape does not match its data")
            return stored.astype(stored.dtype.newbyteorder("="))
        case {"type": "pipeline", "steps": dict(steps)} if steps:
            return _pipeline(by_name(steps))
        case {"type": "skops", "member": str(member)}:
            return foreign.loads(archive.take(member))
        case {"type": str(name), "parameters": dict(saved), "state": dict(state)} if (
            name in _CLASSES
        ):
            parameters = by_name(saved)
            parameters |= {key: value for key, value in overrides.items() if key in parameters}
            estimator = model_class(_CLASSES[name], bare)(**parameters)
            estimator._restore_state(by_name(state))
            return estimator
    raise ValueError(f"it holds a value of no known type: {node!r:.80}")


def _pipeline(steps: dict[str, Any]) -> Any:
    from sklearn.base import BaseEstimator
    from sklearn.pipeline import Pipeline

    for step in steps.values():
        if not (isinstance(step, BaseEstimator) or step is None or step == "passthrough"):
            raise ValueError("a step of the pipeline is not an estimator")
    return Pipeline(list(steps.items()))


def _split(data: bytes, lengths: Any) -> list[bytes]:
    if lengths.dtype != np.uint32 or lengths.ndim != 1 or lengths.sum(dtype=np.uint64) != len(data):
        raise ValueError("the lengths of its texts do not add up")
    ends = np.cumsum(lengths, dtype=np.uint64).tolist()
    return [data[start:end] for start, end in pairwise([0, *ends])]
