import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fastncd._base.labels import (
    MAX_CLASSES,
    encode_labels,
    encode_targets,
    merge_labels,
)
from fastncd._base.saved_state import SavedState

CONTAINERS = [
    list,
    tuple,
    iter,
    np.array,
    lambda y: np.array(y)[:, None],
    lambda y: list(np.array(y)),
    lambda y: pd.Series(y, index=[2, 0, 1]),
    lambda y: pd.Series(y, dtype="category"),
    lambda y: pd.DataFrame({"label": y}),
    pl.Series,
    pa.array,
    lambda y: pa.chunked_array([y[:1], y[1:]]),
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("labels", [["7", "007", "7"], [3, -1, 3], [True, False, True]])
def test_labels_come_back_as_given(container, labels):
    classes, codes = encode_labels(container(labels), 3)
    assert classes.tolist() == sorted(set(labels))
    assert [(type(x), x) for x in classes[codes].tolist()] == [(type(x), x) for x in labels]


def test_a_trailing_nul_makes_another_label():
    assert encode_labels(["a", "a\0"], 2)[0].tolist() == ["a", "a\0"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 1.5], r"y\[0\] is 0.5, a float"),
        (np.array([0.0, 1.0]), "a float"),
        ([1, 2.5], r"y\[1\] is 2.5, a float"),
        (["a", None], r"y\[1\] is missing"),
        (pd.Series([1, None]), r"y\[1\] is missing"),
        (pd.Series(["a", pd.NA], dtype="string"), r"y\[1\] is <NA>"),
        (["1", 1], "of one type"),
        ([1, True], "of one type"),
        ([["a"], ["b"]], "one label a text"),
        (np.eye(2, dtype=int), "one label a text"),
        ([1, 2**70], "64 bits"),
        ("ab", "not str"),
        ({"a", "b"}, "not set"),
        (None, "name that column with `label_column`"),
        (["a"], "2 texts but 1 labels"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(labels, 2)


def test_the_class_limit():
    assert len(encode_labels(range(MAX_CLASSES), MAX_CLASSES)[0]) == MAX_CLASSES
    with pytest.raises(ValueError, match="the limit is"):
        encode_labels(range(MAX_CLASSES + 1), MAX_CLASSES + 1)


def test_merging_keeps_every_label():
    known, _ = encode_labels(["d", "b"], 2)
    classes, moved, codes = merge_labels(known, ["c", "a", "d"], 3, declared=["z"])
    assert classes.tolist() == ["a", "b", "c", "d", "z"]
    assert classes[moved].tolist() == ["b", "d"]
    assert classes[codes].tolist() == ["c", "a", "d"]
    assert merge_labels(known, [], 0)[0].tolist() == ["b", "d"]
    with pytest.raises(ValueError, match="int and str"):
        merge_labels(known, [1], 1)


@pytest.mark.parametrize("saved", [None, [], ["b", "a"], ["a", "a"], [1.0], [{}], ["a", 1]])
def test_damaged_classes_are_refused(saved):
    with pytest.raises(ValueError, match="classes"):
        SavedState({"classes": saved}).classes()


@pytest.mark.parametrize("saved", [[0, 1], np.zeros(2), np.array([0, 2]), np.array([0, -1])])
def test_damaged_codes_are_refused(saved):
    with pytest.raises(ValueError, match="saved labels"):
        SavedState({"codes": saved}).codes(2, 2)


ROWS = [[0, 2], [], [1]]
BITS = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("y", "form"),
    [
        ([[2, 0, 2], (), {1}], "lists"),
        (iter(ROWS), "lists"),
        (pd.Series([np.array(row, int) for row in ROWS], index=[2, 0, 1]), "lists"),
        (pl.Series(ROWS), "lists"),
        (pa.array(ROWS), "lists"),
        (BITS, "dense"),
        (np.array(BITS, bool), "dense"),
        (np.array(BITS, float), "dense"),
        (pd.DataFrame(BITS, dtype="Int8"), "dense"),
        (pl.DataFrame(BITS, orient="row"), "dense"),
        (sparse.csc_array(BITS), "sparse"),
        (sparse.csr_matrix(([1, 1, 0, 1], [2, 0, 1, 1], [0, 2, 3, 4])), "sparse"),
    ],
)
def test_every_form_of_several_labels(y, form):
    targets = encode_targets(y, 3)
    assert (targets.form, targets.lists(), targets.rows.tolist()) == (form, ROWS, [0, 0, 2])
    assert targets.matrix().toarray().tolist() == BITS
    again = encode_targets(targets.decode(), 3)
    assert (again.form, again.lists()) == (form, ROWS)


def test_a_model_fitted_on_lists_takes_no_list_for_a_matrix():
    assert encode_targets([[0, 1]], 1, like="lists").lists() == [[0, 1]]
    assert encode_targets([[], []], 2, like="lists").lists() == [[], []]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([["a"], "b"], r"y\[1\] is 'b', but y\[0\] is a list"),
        (["a", ["b"]], r"y\[1\] is \['b'\], but y\[0\] is no list"),
        ([["a"], None], r"y\[1\] is None.*no label is \[\]"),
        ([["a", "b"], [None]], r"a label in y\[1\] is missing"),
        ([["a", "b"], [1]], r"a label in y\[1\] is 1 but"),
        ([[], []], "at least one labelled text"),
        (np.array([[0, 1], [2, 0]]), r"only 0 and 1, but y\[1, 0\]"),
        (np.array([[0, 1], [1, np.nan]]), r"only 0 and 1, but y\[1, 1\]"),
        (np.array([["a", "b"], ["c", "d"]]), "as a list for each text"),
        (sparse.eye(3), "2 texts but 3 labels"),
    ],
)
def test_faults_in_several_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        encode_targets(y, 2)
