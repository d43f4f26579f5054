"""The labelled rows of a comparison: how they are split, and what is amiss in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastncd._base.arrays import Ints, Mask
from fastncd._base.labels import Classes
from fastncd._base.texts import Text
from fastncd.comparison.records import Audit

Split = tuple[Ints, Ints]
_ROWS_LISTED = 100


@dataclass(frozen=True)
class Rows:
    """The training rows, followed by the test rows if there are any.

    Equal texts share a number in `groups`. `folds` holds each row's fold under cross-validation.
    """

    texts: list[Text]
    classes: Classes
    codes: Ints
    groups: Ints
    n_train: int
    folds: Ints | None

    @property
    def train(self) -> Ints:
        return np.arange(self.n_train)

    @property
    def scored(self) -> Ints:
        """The rows that every method is asked to predict."""
        return np.arange(self.n_train if self.folds is None else 0, len(self.texts))

    @property
    def splits(self) -> list[Split]:
        """Pairs of rows to fit on and rows to predict."""
        if self.folds is None:
            return [(self.train, self.scored)]
        return fold_splits(self.train, self.folds)

    @property
    def leaked(self) -> Mask:
        """Which of the scored rows have a text that their model was fitted on."""
        if self.folds is not None:
            return np.zeros(self.n_train, np.bool_)
        return np.isin(self.groups[self.scored], self.groups[self.train])

    def texts_at(self, rows: Ints) -> list[Text]:
        return [self.texts[row] for row in rows.tolist()]

    def labels_at(self, rows: Ints) -> Classes:
        return self.classes[self.codes[rows]]

    def sizes(self, rows: Ints) -> Ints:
        """How many of `rows` each class has."""
        return np.bincount(self.codes[rows], minlength=len(self.classes))

    def encode(self, labels: Sequence[Any]) -> Ints:
        """The class numbers of a model's predictions."""
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}
        return np.array([code_of[label] for label in labels], np.intp)

    def examples(self, rows: Ints) -> Ints:
        """A number for each of `rows`, shared by those with the same text and the same label."""
        pairs = self.groups[rows] * len(self.classes) + self.codes[rows]
        return np.unique(pairs, return_inverse=True)[1]


def group_equal(texts: Sequence[Text]) -> Ints:
    """Number the distinct texts in order of appearance.

    >>> group_equal(["b", "a", "b"]).tolist()
    [0, 1, 0]
    """
    numbers: dict[Text, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.intp)


def assign_folds(codes: Ints, groups: Ints, n_folds: int, seed: int) -> Ints:
    """Deal rows into stratified folds, equal texts together. No fold is left empty.

    scikit-learn's ``StratifiedGroupKFold`` refuses data whose classes are all smaller than the
    number of folds, can leave a fold empty, and holds a table of texts by classes.
    """
    _, first, group_of, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    # Classes are dealt in order of appearance, so that renaming them moves no row.
    classes = group_equal(codes[first].tolist())
    shuffled = np.random.default_rng(seed).permutation(len(first))
    folds = range(min(n_folds, len(first)))
    of_all, of_class, current = [0 for _ in folds], [0 for _ in folds], -1
    fold_of = np.empty(len(first), np.intp)
    for group in np.lexsort((shuffled, -sizes, classes)).tolist():
        if classes[group] != current:
            of_class, current = [0 for _ in folds], classes[group]
        _, _, fold = min(zip(of_class, of_all, folds, strict=True))
        fold_of[group] = fold
        of_class[fold] += int(sizes[group])
        of_all[fold] += int(sizes[group])
    return fold_of[group_of]


def fold_splits(rows: Ints, folds: Ints) -> list[Split]:
    """For each fold, the `rows` outside it and those in it."""
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(folds.max() + 1)]


def audit(rows: Rows, numbers: Sequence[int]) -> Audit:
    """Find what could flatter or depress the scores. `numbers` names each row to the user."""
    train, test = rows.train, np.arange(rows.n_train, len(rows.texts))

    def duplicates(part: Ints) -> int:
        return len(part) - len(np.unique(rows.groups[part]))

    def conflicting(part: Ints) -> Ints:
        """The texts that have several labels among these rows."""
        distinct = part[np.unique(rows.examples(part), return_index=True)[1]]
        return np.flatnonzero(np.bincount(rows.groups[distinct]) > 1)

    def listed(part: Ints) -> list[int]:
        return [numbers[row] for row in part[:_ROWS_LISTED].tolist()]

    conflicts = conflicting(np.arange(len(rows.texts)))
    in_conflict = np.isin(rows.groups, conflicts)
    leaked = rows.scored[rows.leaked]
    sizes = rows.sizes(train)
    n_folds = 0 if rows.folds is None else rows.folds.max() + 1
    return Audit(
        train_duplicates=duplicates(train),
        test_duplicates=duplicates(test),
        conflicting_texts=len(conflicts),
        conflicting_train_rows=listed(train[in_conflict[train]]),
        conflicting_test_rows=listed(test[in_conflict[test]]),
        leaked=len(leaked),
        leaked_rows=listed(leaked),
        unseen_labels=rows.classes[sizes == 0].tolist(),
        small_classes=rows.classes[sizes < n_folds].tolist(),
    )
