"""Models and their contents as JSON, with the bulky parts in members of the archive.

Numbers, strings, booleans, null and lists stand for themselves. Every other value is an object
whose ``type`` says what it is. Decoding builds only the classes that the table of methods, or
`composites`, or `foreign` names.
"""

import os
import re
from collections import UserList
from collections.abc import Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np

from fastncd._base.arguments import thread_count
from fastncd._base.pipelines import is_pipeline
from fastncd._base.saved_state import SavedState
from fastncd.io.model_file import foreign
from fastncd.io.model_file.archive import ArchiveReader, ArchiveWriter
from fastncd.methods import saved_class

_NUMERIC = re.compile(r"[<|](b1|[iu][1248]|f[248])")


def _is_ours(value: Any) -> bool:
    return type(value) is saved_class(type(value).__name__)


def check_saveable(model: Any) -> None:
    """Fail before fitting, not after, if saving `model` will need a package that is missing."""
    steps = model.named_steps.values() if is_pipeline(model) else [model]
    if not all(map(_is_ours, steps)):
        foreign.skops()


def encode(value: Any, archive: ArchiveWriter) -> Any:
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
        case slice():
            return {"type": "slice", "items": each([value.start, value.stop, value.step])}
        case UserList():
            return each(value.data)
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
    node: dict[str, Any]
    if _is_ours(value):
        # An unfitted estimator is saved only as the template inside a composite.
        state = by_name(value.saved_state()) if value.__sklearn_is_fitted__() else None
        parameters = by_name(value.get_params())
        node = {"type": type(value).__name__, "parameters": parameters, "state": state}
        return node | _output(value)

    import sklearn
    from sklearn.base import BaseEstimator
    from sklearn.pipeline import Pipeline

    from fastncd.baselines.features import Strings
    from fastncd.baselines.pipeline import Baseline, TextPipeline
    from fastncd.io.model_file import answers
    from fastncd.io.model_file.composites import composite_name

    if type(value) in (Pipeline, TextPipeline, Baseline):
        node = {"type": "pipeline", "steps": by_name(dict(value.steps))} | _output(value)
        if all(_is_ours(step) for _, step in value.steps):
            return node
    elif name := composite_name(value):
        attributes = {key: it for key, it in vars(value).items() if key != "_metadata_request"}
        node = {"type": "composite", "class": name, "attributes": by_name(attributes)}
    elif isinstance(value, BaseEstimator | Strings):
        node = {"type": "skops", "member": archive.add(foreign.dumps(value))}
    else:
        what = "a Python function" if callable(value) else f"a {type(value).__name__}"
        raise ValueError(
            f"a model that holds {what} cannot be saved: a model file is data, not code"
        )
    archive.manifest["scikit-learn"] = sklearn.__version__
    return node | {"answers": answers.record(value)}


def _output(estimator: Any) -> dict[str, Any]:
    """What ``set_output`` has asked of the estimator."""
    output = vars(estimator).get("_sklearn_output_config", {}).get("transform")
    return {"output": output} if output else {}


def decode(node: Any, archive: ArchiveReader, overrides: Mapping[str, Any]) -> Any:
    """The value that untrusted JSON describes. `overrides` replace estimators' parameters."""
    if not isinstance(node, dict):
        return [decode(item, archive, overrides) for item in node] if type(node) is list else node
    value = _decode_object(node, archive, overrides)
    if "output" in node:
        value.set_output(transform=node["output"])
    if node.get("answers") or _holds_a_baseline(value):
        from fastncd.io.model_file import answers

        answers.check(value, node.get("answers"))
    return value


def _holds_a_baseline(value: Any) -> bool:
    return is_pipeline(value) and any(type(step).__name__ == "Strings" for _, step in value.steps)


def _decode_object(node: Any, archive: ArchiveReader, overrides: Mapping[str, Any]) -> Any:

    def each(nodes: Any) -> list[Any]:
        return [decode(item, archive, overrides) for item in nodes]

    def by_name(nodes: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(nodes, each(nodes.values()), strict=True))

    match node:
        case {"type": "bytes", "member": str(member)}:
            return archive.take(member)
        case {"type": "texts", "member": str(member), "lengths": lengths}:
            return _split(archive.take(member), decode(lengths, archive, overrides))
        case {"type": "tuple", "items": list(items)}:
            return tuple(each(items))
        case {"type": "slice", "items": list(items)}:
            return slice(*each(items))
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
            return stored.astype(stored.dtype.newbyteorder("="), copy=False)
        case {"type": "pipeline", "steps": dict(steps)} if steps:
            from fastncd.io.model_file.composites import restore_pipeline

            return restore_pipeline(by_name(steps))
        case {"type": "composite", "class": str(name), "attributes": dict(attributes)}:
            from fastncd.io.model_file.composites import restore_composite

            return restore_composite(name, by_name(attributes), archive)
        case {"type": "skops", "member": str(member)}:
            return foreign.loads(archive.take(member), archive)
        case {"type": str(name), "parameters": dict(saved), "state": dict() | None as state} if (
            cls := saved_class(name)
        ):
            parameters = by_name(saved)
            parameters |= {key: value for key, value in overrides.items() if key in parameters}
            thread_count(parameters.get("n_jobs"))
            estimator = cls(**parameters)
            if state is not None:
                estimator.restore_state(SavedState(by_name(state), archive.manifest["version"]))
            return estimator
    raise ValueError(f"it holds a value of no known type: {node!r:.80}")


def _split(data: bytes, lengths: Any) -> list[bytes]:
    if lengths.dtype != np.uint32 or lengths.ndim != 1 or lengths.sum(dtype=np.uint64) != len(data):
        raise ValueError("the lengths of its texts do not add up")
    ends = np.cumsum(lengths, dtype=np.uint64).tolist()
    return [data[start:end] for start, end in pairwise([0, *ends])]
