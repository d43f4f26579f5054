"""A fitted estimator's state as it comes out of a model file, which may be damaged or hostile."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastncd._base.arrays import Floats
from fastncd._base.labels import Classes, Codes, distinct_labels
from fastncd._base.texts import as_bytes
from fastncd._base.weights import check_sample_weight

#: The version of the model file format that `fastncd.save` writes.
FORMAT_VERSION = 3

_Number = TypeVar("_Number", int, float)


def labelled_state(
    texts: list[bytes], classes: Classes, codes: Codes, weights: Floats
) -> dict[str, Any]:
    """Labelled texts, as `SavedState.labelled_texts` and `SavedState.sample_weight` read them."""
    state = {"texts": texts, "classes": classes.tolist(), "codes": codes.astype(np.int32)}
    return state | {"sample_weight": weights} if (weights != 1).any() else state


@dataclass(frozen=True)
class SavedState:
    """The values that ``saved_state`` returned. Every getter but `get` checks what it returns."""

    values: Mapping[str, Any]
    #: The format version of the file that held them.
    version: int = FORMAT_VERSION

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> Any:
        """A value as it is, or None."""
        return self.values.get(key)

    def number(self, key: str, least: _Number, most: _Number) -> _Number:
        """A number within the bounds, and of their type."""
        value = self.get(key)
        if type(value) is not type(least) or not least <= value <= most:
            raise ValueError(f"the saved {key} is missing or out of range")
        return value

    def blob(self, key: str) -> bytes:
        """A bytes value. The caller checks its contents."""
        value = self.get(key)
        if not isinstance(value, bytes):
            raise _damaged(key)
        return value

    def array(
        self,
        key: str,
        dtype: DTypeLike,
        shape: tuple[int | None, ...],
        largest: float | None = None,
    ) -> NDArray[Any]:
        """An array of finite numbers, none further than `largest` from zero. It may be read-only.

        None in `shape` stands for any size.
        """
        value = self.get(key)
        if not isinstance(value, np.ndarray) or (value.dtype, value.ndim) != (dtype, len(shape)):
            raise _damaged(key)
        if any(want not in (None, size) for want, size in zip(shape, value.shape, strict=True)):
            raise _damaged(key)
        if value.size and (largest is not None or value.dtype.kind == "f"):
            # A NaN is both the minimum and the maximum of its array, and fails either comparison.
            bound = float(np.finfo(np.float64).max) if largest is None else largest
            if not -bound <= float(value.min()) <= float(value.max()) <= bound:
                raise _damaged(key)
        return value

    def texts(self, key: str = "texts") -> list[bytes]:
        """A list of at least one text."""
        texts = self.get(key)
        if not isinstance(texts, list) or set(map(type, texts)) != {bytes}:
            raise _damaged("training texts")
        return as_bytes(texts)

    def classes(self) -> Classes:
        """The sorted, distinct labels, as ``classes_`` holds them."""
        saved = self.get("classes")
        if not isinstance(saved, list) or not saved:
            raise ValueError("the saved classes are not a list of labels")
        classes = distinct_labels(saved, "classes")
        if classes.tolist() != saved:
            raise ValueError("the saved classes are not sorted and distinct")
        return classes

    def codes(self, n_texts: int, n_classes: int) -> Codes:
        """The class number of each text."""
        codes = self.get("codes")
        if not isinstance(codes, np.ndarray) or codes.dtype.kind not in "iu":
            raise ValueError("the saved labels are not an array of integers")
        if codes.shape != (n_texts,) or ((codes < 0) | (codes >= n_classes)).any():
            raise ValueError("the saved labels do not match the saved texts and classes")
        return codes.astype(np.intp)

    def labelled_texts(self) -> tuple[list[bytes], Classes, Codes]:
        """The texts, classes and class numbers that `labelled_state` was given."""
        texts, classes = self.texts(), self.classes()
        return texts, classes, self.codes(len(texts), len(classes))

    def sample_weight(self, n_texts: int) -> Floats:
        """The weight of each text. A file holds none if all are 1."""
        if "sample_weight" not in self:
            return np.ones(n_texts)
        return check_sample_weight(self.array("sample_weight", np.float64, (n_texts,)), n_texts)


def _damaged(what: str) -> ValueError:
    return ValueError(f"the saved {what} are missing or damaged")
