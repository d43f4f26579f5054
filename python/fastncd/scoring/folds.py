"""Stratified folds that keep duplicates together."""

import numpy as np

from fastncd._base.arrays import Ints
from fastncd.scoring.duplicates import group_equal

#: The rows to fit on, and the rows to predict.
Split = tuple[Ints, Ints]


def assign_folds(codes: Ints, groups: Ints, n_folds: int, seed: int) -> Ints:
    """Give each row a fold. Rows of one group share a fold, and no fold is left empty.

    scikit-learn's ``StratifiedGroupKFold`` refuses data whose classes are all smaller than the
    number of folds, can leave a fold empty, and holds a table of groups by classes.
    """
    _, first, group_of, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    # Classes are numbered in order of appearance, so that renaming them moves no row.
    classes = group_equal(codes[first].tolist())
    shuffled = np.random.default_rng(seed).permutation(len(first))
    folds = range(min(n_folds, len(first)))
    fold_sizes, sizes_in_class, current = [0 for _ in folds], [0 for _ in folds], -1
    fold_of = np.empty(len(first), np.intp)
    for group in np.lexsort((shuffled, -sizes, classes)).tolist():
        if classes[group] != current:
            sizes_in_class, current = [0 for _ in folds], classes[group]
        _, _, fold = min(zip(sizes_in_class, fold_sizes, folds, strict=True))
        fold_of[group] = fold
        sizes_in_class[fold] += int(sizes[group])
        fold_sizes[fold] += int(sizes[group])
    return fold_of[group_of]


def fold_splits(rows: Ints, folds: Ints) -> list[Split]:
    """For each fold, the `rows` outside it and those in it."""
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(folds.max() + 1)]
