"""The labelled rows of a comparison: how they are split, and what in them could bias a score."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastncd._base.arrays import Ints
from fastncd._base.labels import Labels, Targets, encode_targets, extend_targets
from fastncd._base.texts import Text, Texts, as_bytes, decoded
from fastncd.comparison.records import DataChecks
from fastncd.preprocessing import TextCleaner
from fastncd.scoring.duplicates import copy_finder, fingerprints, group_equal, training_similarity
from fastncd.scoring.folds import Split, assign_folds, fold_splits
from fastncd.scoring.scores import example_ids, label_matrix

_DEFAULT_FOLDS = 5
# On more rows than this, one fold gives an interval of about a point either way at a fifth of the
# cost. With more than _MANY_BYTES of text, a quarter of these rows is enough.
_MANY_ROWS = 20_000
_MANY_BYTES = 10_000_000
_ROWS_LISTED = 100


class Dataset:
    """The training rows, followed by the test rows if there are any. `compare` has the arguments.

    `texts` are as the methods see them and `originals` as they were given. `truth` is the matrix
    of their labels. `scored` are the rows that every method predicts, and `similarity` says how
    like a training text each of those is. `fitted` are the models that are scored as they are.
    """

    def __init__(
        self,
        train: tuple[Texts, Labels],
        test: tuple[Texts, Labels] | None,
        fitted: Sequence[Any],
        row_numbers: Sequence[int] | None,
        clean: TextCleaner | Mapping[str, Any] | None,
        folds: int | None,
        seed: int,
    ) -> None:
        known, tested = as_bytes(train[0]), as_bytes(test[0], "test_texts") if test else []
        self.targets = _all_labels(train[1], len(known), test, len(tested), fitted)
        self.truth, self.classes = self.targets.matrix(), self.targets.classes.tolist()
        self.several, self.seed = self.targets.form != "single", seed
        self.train, self.test = np.split(np.arange(self.truth.shape[0]), [len(known)])
        #: Without training rows, the majority and the rare class are those of the test rows.
        self.class_sizes = self.truth[self.train if known else self.test].getnnz(0)
        present = np.flatnonzero(self.class_sizes)[::-1]
        if known and len(present) < 2 and not self.several:
            only = self.classes[present[0]]
            raise ValueError(f"every training label is {only!r}: two classes are needed")
        #: Of two classes, the smaller; of equals, the later in sorted order.
        self.rare = int(present[self.class_sizes[present].argmin()]) if len(present) == 2 else None

        if row_numbers is None:
            row_numbers = [*range(1, len(known) + 1), *range(1, len(tested) + 1)]
        self.row_numbers = np.array(row_numbers, np.intp)
        self.texts = self.originals = [decoded(text) for text in known + tested]
        if len(row_numbers) != len(self.texts):
            raise ValueError(f"there are {len(self.texts):,} rows but {len(row_numbers):,} numbers")
        self.sizes = np.array([len(text) for text in known + tested])
        if clean:
            cleaner = TextCleaner(**clean) if isinstance(clean, Mapping) else clean
            self.texts = np.ravel(np.asarray(cleaner.transform(self.texts), object)).tolist()

        finder, self._duplicates = copy_finder(self.texts), group_equal(fingerprints(self.texts))
        self._groups, self.splits = finder.groups(), [(self.train, self.test)]
        if not test:
            self.splits = self.split(self.train, folds or _DEFAULT_FOLDS)
            if len(self.splits) == 1:
                raise ValueError("every text is the same, so there is nothing to cross-validate")
            most = _MANY_ROWS // 4 if self.sizes.sum() > _MANY_BYTES else _MANY_ROWS
            if folds is None and len(known) > most:
                # The first fold gets the largest group of copies, so the last is more typical.
                self.splits = self.splits[-1:]
        self.cross_validated = len(self.splits) > 1
        self.scored = self.train if self.cross_validated else self.splits[0][1]
        self.examples = example_ids(self._groups[self.scored], self.truth[self.scored])
        self.similarity = np.zeros(len(self.scored))
        if test:
            self.similarity = finder.matches(slice(len(known), None), slice(len(known)))[1]
        for model in fitted:
            if (seen := training_similarity(model, self.originals[len(known) :])) is not None:
                self.similarity = np.maximum(self.similarity, seen)

    def split(self, rows: Ints, n_folds: int) -> list[Split]:
        """Folds of `rows`, stratified by each row's first label, that keep copies together."""
        strata = np.append(self.targets.codes, 0)[self.targets.starts[rows]]
        groups = self._groups[rows]
        # Near-copies that are most of their class, as a log's lines of one template are, show what
        # new texts of the class look like. Held out together, they could never be predicted.
        is_class = 2 * np.bincount(groups)[groups] > np.bincount(strata)[strata]
        groups = np.where(is_class, -1 - self._duplicates[rows], groups)
        # Duplicates follow the first of them, whatever their labels.
        _, first, same = np.unique(self._duplicates[rows], return_index=True, return_inverse=True)
        return fold_splits(rows, assign_folds(strata, groups[first[same]], n_folds, self.seed))

    def texts_at(self, rows: Ints, *, original: bool = False) -> list[Text]:
        texts = self.originals if original else self.texts
        return [texts[row] for row in rows.tolist()]

    def as_targets(self, matrix: csr_matrix) -> Targets:
        return self.targets._replace(codes=matrix.indices, starts=matrix.indptr)

    def labels_at(self, rows: Ints) -> Any:
        """The labels of some rows, in the form in which they were given."""
        return self.as_targets(self.truth[rows]).decode()

    def listed_labels(self, matrix: csr_matrix) -> list[Any]:
        """Each row's label or, with several labels a text, its list."""
        targets = self.as_targets(matrix)
        return targets.lists() if self.several else list(targets.decode().tolist())

    def encode(self, predictions: Any, n_rows: int) -> csr_matrix:
        """The matrix of what a model's ``predict`` returned."""
        targets = encode_targets(predictions, n_rows, like=self.targets.form)
        if (targets.form != "single") != self.several:
            raise ValueError("it and the data do not both have several labels a text")
        return label_matrix(targets, self.classes)

    @cached_property
    def checks(self) -> DataChecks:
        """Count the duplicates, conflicts and leaks, and name the classes with few rows."""

        def duplicates(rows: Ints) -> int:
            return len(rows) - len(np.unique(self._duplicates[rows]))

        def numbers(rows: Ints) -> list[int]:
            return list(self.row_numbers[rows[:_ROWS_LISTED]].tolist())

        _, distinct = np.unique(example_ids(self._duplicates, self.truth), return_index=True)
        labelled_twice = np.bincount(self._duplicates[distinct]) > 1
        in_conflict, leaked = labelled_twice[self._duplicates], self.scored[self.similarity == 1]
        sizes, classes = self.class_sizes, self.targets.classes
        return DataChecks(
            train_duplicates=duplicates(self.train),
            test_duplicates=duplicates(self.test),
            conflicting_texts=int(labelled_twice.sum()),
            conflicting_train_rows=numbers(self.train[in_conflict[self.train]]),
            conflicting_test_rows=numbers(self.test[in_conflict[self.test]]),
            leaked=len(leaked),
            leaked_rows=numbers(leaked),
            nearly_leaked=int(np.count_nonzero(self.similarity)) - len(leaked),
            unseen_labels=classes[(sizes == 0) & (self.truth.getnnz(0) > 0)].tolist(),
            small_classes=classes[sizes < len(self.splits) * self.cross_validated].tolist(),
        )


def _all_labels(
    labels: Labels,
    n_train: int,
    test: tuple[Texts, Labels] | None,
    n_test: int,
    fitted: Sequence[Any],
) -> Targets:
    """The labels of both sets, over their classes and those of the fitted models."""
    if test is None:
        return encode_targets(labels, n_train)
    if not n_test:
        raise ValueError("the test set has no rows")
    targets = encode_targets(labels, n_train) if n_train else None
    try:
        targets = extend_targets(targets, test[1], n_test)
    except ValueError as error:
        raise ValueError(f"in the test set, {error}") from None
    # A file's labels are strings, also where a saved model's classes are numbers.
    as_text = isinstance(targets.classes[0], str)
    declared = [str(c) if as_text else c for model in fitted for c in model.classes_.tolist()]
    return extend_targets(targets, [], 0, declared)
