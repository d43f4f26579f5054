"""Checking labels and turning them into class numbers, for every classifier."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastncd._base.texts import as_list

Labels = Iterable[Any]
Classes = NDArray[Any]
Codes = NDArray[np.intp]

MAX_CLASSES = 50_000

# Strings are held as objects: a fixed-width array would give every prediction the width of the
# longest label, and would drop trailing NULs.
_DTYPES: dict[type, type] = {str: object, int: np.int64, bool: np.bool_}
_SEVERAL = ". For several labels a text, put the classifier in scikit-learn's OneVsRestClassifier"


def encode_labels(y: Labels, n_texts: int) -> tuple[Classes, Codes]:
    """Return the sorted distinct labels, and each row's position among them.

    Examples
    --------
    >>> encode_labels(["tea", "coffee", "tea"], 3)
    (array(['coffee', 'tea'], dtype=object), array([1, 0, 1]))
    """
    labels = _label_list(y, "y")
    if len(labels) != n_texts:
        raise ValueError(f"there are {n_texts:,} texts but {len(labels):,} labels")
    if not labels:
        raise ValueError("a classifier needs at least one labelled text")
    classes = distinct_labels(labels, "y")
    return classes, _positions(labels, classes)


def merge_labels(
    known: Classes | None, y: Labels, n_texts: int, declared: Labels | None = None
) -> tuple[Classes, Codes, Codes]:
    """Encode a further batch of labels, for ``partial_fit``.

    `known` holds the classes so far (None on the first call), and `declared` any that should exist
    before they have a text. Returns all the classes, still sorted; the new position of each known
    class; and the codes of `y`.

    Examples
    --------
    >>> merge_labels(np.array([2, 7]), [5, 7], 2)
    (array([2, 5, 7]), array([0, 2]), array([1, 2]))
    """
    old = [] if known is None else known.tolist()
    labels = _label_list(y, "y")
    if old and not labels and not n_texts:
        new, codes = [], np.empty(0, np.intp)
    else:
        batch, codes = encode_labels(labels, n_texts)
        new = batch.tolist()
    extra = (
        []
        if declared is None
        else distinct_labels(_label_list(declared, "classes"), "classes").tolist()
    )
    kinds = sorted({type(group[0]).__name__ for group in (old, new, extra) if group})
    if len(kinds) > 1:
        raise ValueError(
            f"the labels of all batches must be of one type, not {' and '.join(kinds)}"
        )
    classes = distinct_labels(old + new + extra, "y")
    return classes, _positions(old, classes), _positions(new, classes)[codes]


def _label_list(y: Any, name: str) -> list[Any]:
    if y is None:
        raise ValueError(
            f"{name} is None, but every text needs a label. read_table gives labels=None when it "
            "finds no label column: name that column with `label_column`"
        )
    if isinstance(y, str | bytes | Mapping | Set) or not isinstance(y, Iterable):
        raise ValueError(f"{name} must be a sequence with one label a text, not {type(y).__name__}")
    shape = getattr(y, "shape", (0,))
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must hold one label a text, but its shape is {shape}{_SEVERAL}")
    return as_list(y, name)


def _kind(label_type: type) -> type | None:
    """The plain Python type that labels of this type stand for, if they can be labels."""
    if issubclass(label_type, bool | np.bool_):
        return bool
    if issubclass(label_type, int | np.integer):
        return int
    return str if issubclass(label_type, str) else None


def distinct_labels(labels: list[Any], name: str) -> Classes:
    """The sorted, distinct `labels`, which an error calls `name`."""
    kinds = {_kind(label_type) for label_type in set(map(type, labels))} or {str}
    kind = kinds.pop()
    if kind is None or kinds:
        raise ValueError(_first_fault(labels, name))
    distinct = set(labels)
    if len(distinct) > MAX_CLASSES:
        raise ValueError(
            f"there are {len(distinct):,} different labels, and the limit is {MAX_CLASSES:,}. "
            "Are these really the labels, and not texts or row numbers?"
        )
    plain = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    try:
        return np.array(sorted(plain), dtype=_DTYPES[kind])
    except OverflowError:
        raise ValueError(f"{name} holds an integer beyond 64 bits; pass it as a string") from None


def _first_fault(labels: list[Any], name: str) -> str:
    """Say what is wrong with labels that are not all strings, all integers or all booleans."""
    # One missing value turns a whole pandas column into floats, so it is the cause to name.
    for row, label in enumerate(labels):
        if label is None or (isinstance(label, float | np.floating) and np.isnan(label)):
            return f"{name}[{row}] is missing ({label}); every text needs a label"
    kinds = [_kind(type(label)) for label in labels]
    row = next(row for row, kind in enumerate(kinds) if kind is None or kind is not kinds[0])
    found = f"{name}[{row}] is {labels[row]!r:.60}"
    if isinstance(labels[row], float | np.floating):
        return (
            f"{found}, a float, but labels must be strings or integers. Convert the values if they "
            "name classes; for a continuous target, put NCDTransformer before KNeighborsRegressor"
        )
    if isinstance(labels[row], list | tuple | Set):
        return f"{found}, but labels must be strings or integers{_SEVERAL}"
    if kinds[row] is None:
        return f"{found}, but labels must be strings or integers"
    return f"{found} but {name}[0] is {labels[0]!r:.60}; labels must all be of one type"


def _positions(labels: list[Any], classes: Classes) -> Codes:
    position = {label: code for code, label in enumerate(classes.tolist())}
    return np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
