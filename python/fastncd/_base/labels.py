"""Checking labels and turning them into class numbers, for every classifier."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from fastncd._base.texts import as_list

Labels = Iterable[Any]
Classes = NDArray[Any]
Codes = NDArray[np.intp]
#: How `y` was given: one label a text, a list of labels a text, or a 0/1 matrix.
LabelForm = Literal["single", "lists", "dense", "sparse"]

#: The extension numbers the classes with 16 bits.
MAX_CLASSES = 65_535

# Strings are held as objects: a fixed-width array would give every prediction the width of the
# longest label, and would drop trailing NULs.
_DTYPES: dict[type, type] = {str: object, int: np.int64, bool: np.bool_}
_COLLECTIONS = (list, tuple, Set, np.ndarray)


class Targets(NamedTuple):
    """The labels of some texts. Text i has the classes ``codes[starts[i] : starts[i + 1]]``."""

    #: The sorted, distinct labels. Those of a 0/1 matrix are the numbers of its columns.
    classes: Classes
    codes: Codes
    starts: Codes
    form: LabelForm

    @property
    def rows(self) -> Codes:
        """The text that each of `codes` belongs to."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def split(self, values: NDArray[Any]) -> list[list[Any]]:
        """`values`, which has an entry for each of `codes`, as a list for each text."""
        items = values.tolist()
        return [items[start:end] for start, end in pairwise(self.starts.tolist())]

    def lists(self) -> list[list[Any]]:
        """Each text's labels."""
        return self.split(self.classes[self.codes])

    def matrix(self) -> Any:
        """The 0/1 matrix of texts by classes, in SciPy's CSR format."""
        from scipy.sparse import csr_matrix

        shape = len(self.starts) - 1, len(self.classes)
        ones = np.ones(len(self.codes), np.int64)
        return csr_matrix((ones, self.codes, self.starts), shape).sorted_indices()

    def decode(self) -> Any:
        """The labels in the form that `y` had."""
        if self.form == "single":
            return self.classes[self.codes]
        if self.form == "lists":
            return self.lists()
        return self.matrix() if self.form == "sparse" else self.matrix().toarray()


def encode_targets(y: Labels, n_texts: int, *, like: LabelForm | None = None) -> Targets:
    """Encode `y` in any of its forms. Each text's codes come sorted and distinct.

    `like` is the form of a model that is already fitted. With it, `y` may hold no label at all, and
    ``[[0, 1]]`` is a list of two labels if the model was fitted on lists.

    Examples
    --------
    >>> targets = encode_targets([["tea", "milk"], [], ["tea"]], 3)
    >>> targets.classes.tolist(), targets.codes.tolist(), targets.starts.tolist()
    (['milk', 'tea'], [0, 1, 1], [0, 2, 2, 3])
    >>> encode_targets(np.array([[1, 0, 1], [0, 1, 0]]), 2).lists()
    [[0, 2], [1]]
    """
    shape: Any = getattr(y, "shape", ())
    if hasattr(y, "tocsr") or (len(shape) == 2 and shape[1] > 1):
        targets = _encode_matrix(y)
    elif (labels := _label_list(y, "y")) and isinstance(labels[0], _COLLECTIONS):
        targets = _encode_lists(labels, may_be_matrix=like != "lists")
    else:
        classes = distinct_labels(labels, "y")
        starts = np.arange(len(labels) + 1)
        targets = Targets(classes, _positions(labels, classes), starts, "single")
    if len(targets.starts) - 1 != n_texts:
        raise ValueError(f"there are {n_texts:,} texts but {len(targets.starts) - 1:,} labels")
    if not (len(targets.codes) or like):
        raise ValueError("a classifier needs at least one labelled text")
    return targets


def encode_labels(y: Labels, n_texts: int) -> tuple[Classes, Codes]:
    """Return the sorted distinct labels, and each row's position among them. Several are refused.

    Examples
    --------
    >>> encode_labels(["tea", "coffee", "tea"], 3)
    (array(['coffee', 'tea'], dtype=object), array([1, 0, 1]))
    """
    return _one_a_text(encode_targets(y, n_texts))


def extend_targets(
    old: Targets | None, y: Labels, n_texts: int, declared: Labels | None = None
) -> Targets:
    """`old`, followed by a further batch, for ``partial_fit``. `declared` adds classes."""
    new = encode_targets(y, n_texts, like=old.form if old else None)
    if old is None:
        old = Targets(new.classes[:0], new.codes[:0], new.starts[:1], new.form)
    elif n_texts and (
        new.form != old.form
        or (new.form in ("dense", "sparse") and len(new.classes) != len(old.classes))
    ):
        raise ValueError("y must have the same form, and a matrix the same width, in every batch")
    extra = distinct_labels(_label_list([] if declared is None else declared, "classes"), "classes")
    groups = [group.tolist() for group in (old.classes, new.classes, extra)]
    if len(kinds := sorted({type(group[0]).__name__ for group in groups if group})) > 1:
        raise ValueError(f"all batches' labels must be of one type, not {' and '.join(kinds)}")
    classes = distinct_labels(list(chain.from_iterable(groups)), "y")
    moved, added, _ = (_positions(group, classes) for group in groups)
    codes = np.concatenate([moved[old.codes], added[new.codes]])
    return Targets(classes, codes, np.append(old.starts, new.starts[1:] + len(old.codes)), old.form)


def merge_labels(
    known: Classes | None, y: Labels, n_texts: int, declared: Labels | None = None
) -> tuple[Classes, Codes, Codes]:
    """`extend_targets` for a model of one label a text, which keeps only its `known` classes.

    Returns all the classes, the new position of each known class, and the codes of `y`.

    >>> merge_labels(np.array([2, 7]), [5, 7], 2)
    (array([2, 5, 7]), array([0, 2]), array([1, 2]))
    """
    old = None if known is None else encode_targets(known, len(known))
    classes, codes = _one_a_text(extend_targets(old, y, n_texts, declared))
    return classes, codes[: len(codes) - n_texts], codes[len(codes) - n_texts :]


def saved_form(value: object) -> LabelForm:
    """The form that a model file names. A file that names none has one label a text."""
    forms: tuple[LabelForm, ...] = get_args(LabelForm)
    if value is not None and not (isinstance(value, str) and value in forms):
        raise ValueError("the saved form of the labels is damaged")
    return next((form for form in forms if form == value), "single")


def _one_a_text(targets: Targets) -> tuple[Classes, Codes]:
    if targets.form != "single":
        raise ValueError(
            "this method takes one label a text, and these texts have several. The methods "
            "mixture (MixtureClassifier), ncd and lz77 (NCDClassifier) and the baselines take them"
        )
    return targets.classes, targets.codes


def _encode_lists(rows: list[Any], may_be_matrix: bool) -> Targets:
    if not all(issubclass(kind, _COLLECTIONS) for kind in set(map(type, rows))):
        row = next(i for i, labels in enumerate(rows) if not isinstance(labels, _COLLECTIONS))
        raise ValueError(
            f"y[{row}] is {rows[row]!r:.60}, but y[0] is a list of labels, so every text needs a "
            "list. That of a text with no label is []"
        )
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    labels = list(chain.from_iterable(rows))
    # Read as lists of the labels 0 and 1, the rows of a matrix would repeat a label or hold both.
    if may_be_matrix and lengths.min() == lengths.max() > 1 and all(map(_is_bit, labels)):
        return _encode_matrix(np.reshape(labels, (len(rows), -1)))
    owners = np.arange(len(rows)).repeat(lengths)
    classes = distinct_labels(labels, "y", owners)
    pairs = np.sort(owners * np.int64(MAX_CLASSES) + _positions(labels, classes))
    owners, codes = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], MAX_CLASSES)
    return Targets(classes, codes, owners.searchsorted(np.arange(len(rows) + 1)), "lists")


def _is_bit(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and value in (0, 1)


def _encode_matrix(y: Any) -> Targets:
    is_sparse = hasattr(y, "tocsr")
    matrix: Any = y.tocsr(copy=True) if is_sparse else np.asarray(y)
    if is_sparse:
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    elif matrix.dtype.kind not in "biuf":
        # pandas gives objects for its nullable columns, and for columns of several types.
        matrix = np.frompyfunc(lambda x: x if _is_bit(x) else 2, 1, 1)(matrix).astype(np.int8)
    rows, codes = (np.ascontiguousarray(part, np.intp) for part in matrix.nonzero())
    if len(bad := np.flatnonzero((matrix.data if is_sparse else matrix[rows, codes]) != 1)):
        raise ValueError(
            f"y is a matrix, so it must hold only 0 and 1, but y[{rows[bad[0]]}, {codes[bad[0]]}] "
            "is neither. Give labels by name as a list for each text"
        )
    classes = distinct_labels(list(range(matrix.shape[1])), "y")
    starts = rows.searchsorted(np.arange(matrix.shape[0] + 1))
    return Targets(classes, codes, starts, "sparse" if is_sparse else "dense")


def _label_list(y: Any, name: str) -> list[Any]:
    if y is None:
        raise ValueError(
            "this requires y to be passed, but the target y is None. read_table gives labels=None "
            "when it finds no label column: name that column with `label_column`"
        )
    if isinstance(y, str | bytes | Mapping | Set) or not isinstance(y, Iterable):
        raise ValueError(f"{name} must be a sequence with one label a text, not {type(y).__name__}")
    return as_list(y, name)


def _kind(label_type: type) -> type | None:
    """The plain Python type that labels of this type stand for, if they can be labels."""
    if issubclass(label_type, bool | np.bool_):
        return bool
    if issubclass(label_type, int | np.integer):
        return int
    return str if issubclass(label_type, str) else None


def distinct_labels(labels: list[Any], name: str, rows: Codes | None = None) -> Classes:
    """The sorted, distinct `labels`. An error calls them `name`, and takes their `rows`."""
    kinds = {_kind(label_type) for label_type in set(map(type, labels))} or {str}
    kind = kinds.pop()
    if kind is None or kinds:
        raise ValueError(_first_fault(labels, name, rows))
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


def _first_fault(labels: list[Any], name: str, rows: Codes | None) -> str:
    """Say what is wrong with labels that are not all strings, all integers or all booleans."""

    def place(at: int) -> str:
        return f"{name}[{at}]" if rows is None else f"a label in {name}[{rows[at]}]"

    # One missing value turns a whole pandas column into floats, so it is the cause to name.
    for at, label in enumerate(labels):
        if label is None or (isinstance(label, float | np.floating) and np.isnan(label)):
            remedy = "every text needs a label" if rows is None else "leave it out of the list"
            return f"{place(at)} is missing ({label}); {remedy}"
    kinds = [_kind(type(label)) for label in labels]
    at = next(at for at, kind in enumerate(kinds) if kind is None or kind is not kinds[0])
    found = f"{place(at)} is {labels[at]!r:.60}"
    if isinstance(labels[at], float | np.floating):
        return (
            f"{found}, a float, but labels must be strings or integers. Convert the values if they "
            "name classes; for a continuous target, put NCDTransformer before KNeighborsRegressor"
        )
    if isinstance(labels[at], _COLLECTIONS) and rows is None:
        return f"{found}, but {place(0)} is no list; with several labels, give every text a list"
    if kinds[at] is None:
        return f"{found}, but labels must be strings or integers"
    return f"{found} but {place(0)} is {labels[0]!r:.60}; labels must all be of one type"


def _positions(labels: list[Any], classes: Classes) -> Codes:
    position = {label: code for code, label in enumerate(classes.tolist())}
    return np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
