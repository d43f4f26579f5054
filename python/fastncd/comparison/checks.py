"""Finding the faults in the data that could make the scores too high or too low."""

import numpy as np

from fastncd._base.arrays import Ints
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.records import DataChecks
from fastncd.scoring.scores import example_ids

_ROWS_LISTED = 100


def check_data(data: Dataset) -> DataChecks:
    """Count the duplicates, conflicting labels and leaks, and name the classes with few rows."""

    def duplicates(rows: Ints) -> int:
        return len(rows) - len(np.unique(data.groups[rows]))

    def numbers(rows: Ints) -> list[int]:
        return [data.row_numbers[row] for row in rows[:_ROWS_LISTED].tolist()]

    _, one_row_an_example = np.unique(example_ids(data.groups, data.codes), return_index=True)
    has_several_labels = np.bincount(data.groups[one_row_an_example]) > 1
    in_conflict, leaked = has_several_labels[data.groups], data.scored[data.leaked]
    n_folds = len(data.splits) if data.cross_validated else 0
    return DataChecks(
        train_duplicates=duplicates(data.train),
        test_duplicates=duplicates(data.test),
        conflicting_texts=int(has_several_labels.sum()),
        conflicting_train_rows=numbers(data.train[in_conflict[data.train]]),
        conflicting_test_rows=numbers(data.test[in_conflict[data.test]]),
        leaked=len(leaked),
        leaked_rows=numbers(leaked),
        unseen_labels=data.classes[data.class_sizes == 0].tolist(),
        small_classes=data.classes[data.class_sizes < n_folds].tolist(),
    )
