"""Each text's likeliest labels from any classifier or pipeline, without all rows by all labels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastncd._base.arguments import whole_number
from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._base.labels import LabelForm, Labels, Targets, encode_targets
from fastncd._base.pipelines import final_step, prepared
from fastncd._base.texts import Texts, as_list
from fastncd._base.weights import check_sample_weight

#: The most probabilities that are held at once.
BLOCK = 1 << 22
# Up to this many columns, one pass over a row for each is quicker than sorting the row.
_MOST_PASSES = 32

LabelLists = tuple[list[list[Any]], list[list[float]]]


def predict_top(model: Any, texts: Texts, k: int) -> tuple[NDArray[Any], Floats]:
    """``model.predict_top(texts, k)``, for pipelines and other people's classifiers too."""
    if not hasattr(final := final_step(model), "predict_top"):
        return top_in_blocks(model, texts, k)
    labels, probabilities = final.predict_top(prepared(model, texts), k)
    return labels, probabilities


def predict_labels(model: Any, texts: Texts) -> LabelLists:
    """``model.predict_labels(texts)``, for pipelines and other people's classifiers too."""
    final, inputs = final_step(model), prepared(model, texts)
    if not hasattr(final, "predict_labels"):
        return as_lists(*choose_in_blocks(final, inputs, lambda table: table > 0.5))
    labels, probabilities = final.predict_labels(inputs)
    return labels, probabilities


def top_columns(probabilities: Floats, k: int) -> tuple[Ints, Floats]:
    """The `k` largest columns of each row and their values. Of equals, the first comes first.

    >>> top_columns(np.array([[0.2, 0.4, 0.4]]), 2)
    (array([[1, 2]]), array([[0.4, 0.4]]))
    """
    k = min(k, probabilities.shape[1])
    if k > _MOST_PASSES:
        columns = (-probabilities).argsort(axis=1, kind="stable")[:, :k].copy()
    else:
        left, columns = probabilities.copy(), np.empty((len(probabilities), k), np.intp)
        for rank in range(k):
            columns[:, rank] = left.argmax(axis=1)
            left[np.arange(len(left)), columns[:, rank]] = -np.inf
    return columns, np.take_along_axis(probabilities, columns, axis=1)


def top_in_blocks(classifier: Any, X: Any, k: int) -> tuple[NDArray[Any], Floats]:
    """The result of ``predict_top``, from the ``predict_proba`` of a classifier."""
    k = whole_number("k", k, least=1)
    blocks = [top_columns(table, k) for table in _tables(classifier, X)]
    codes, probabilities = map(np.concatenate, zip(*blocks, strict=True))
    return classifier.classes_[codes], probabilities


def chosen_entries(probabilities: Floats, chosen: Mask) -> tuple[Ints, Floats, Ints]:
    """The columns and values of the `chosen` entries, largest first, and each row's count."""
    rows, columns = chosen.nonzero()
    values = probabilities[rows, columns]
    order = np.lexsort((-values, rows))
    return columns[order], values[order], chosen.sum(axis=1)


def join_entries(
    classifier: Any, blocks: list[tuple[Ints, Floats, Ints]]
) -> tuple[Targets, Floats]:
    """Blocks of `chosen_entries` as the classifier's labels, and the probability of each."""
    codes, probabilities, counts = map(np.concatenate, zip(*blocks, strict=True))
    form: LabelForm = getattr(classifier, "label_form_", "dense")
    return Targets(classifier.classes_, codes, np.append(0, counts.cumsum()), form), probabilities


def choose_in_blocks(
    classifier: Any, X: Any, choose: Callable[[Floats], Mask]
) -> tuple[Targets, Floats]:
    """The labels that `choose` picks from a classifier's ``predict_proba``."""
    blocks = [chosen_entries(table, choose(table)) for table in _tables(classifier, X)]
    return join_entries(classifier, blocks)


def as_lists(chosen: Targets, probabilities: Floats) -> LabelLists:
    """The result of ``predict_labels``."""
    return chosen.lists(), chosen.split(probabilities)


def exact_matches(classifier: Any, X: Any, y: Labels, sample_weight: ArrayLike | None) -> float:
    """The share of the texts whose predicted labels are those in `y`, no more and no fewer."""
    predicted, form = classifier.predict(X), classifier.label_form_
    n_texts = len(predicted) if form == "lists" else predicted.shape[0]
    truth, given = (encode_targets(labels, n_texts, like=form) for labels in (y, predicted))
    kinds = {type(label).__name__ for side in (truth, given) for label in side.classes[:1].tolist()}
    if "str" in kinds and len(kinds) > 1:
        raise ValueError(f"y and the model's classes differ in type: {' and '.join(sorted(kinds))}")
    right = [a == b for a, b in zip(truth.lists(), given.lists(), strict=True)]
    return float(np.average(right, weights=check_sample_weight(sample_weight, n_texts)))


def _tables(classifier: Any, X: Any) -> Iterator[Floats]:
    """``predict_proba`` of blocks of `X`, which is texts or a table of features."""
    is_table = len(getattr(X, "shape", ())) == 2
    X = X if is_table else as_list(X, "X")
    n_rows, size = X.shape[0] if is_table else len(X), max(BLOCK // len(classifier.classes_), 1)
    if not n_rows:
        yield np.zeros((0, len(classifier.classes_)))
    for start in range(0, n_rows, size):
        yield classifier.predict_proba(X[start : start + size])
