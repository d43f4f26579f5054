"""The labelled rows of a comparison, and how they are split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastncd._base.arrays import Ints, Mask
from fastncd._base.labels import Classes, Labels, encode_labels, merge_labels
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.preprocessing import TextCleaner
from fastncd.scoring.duplicates import group_duplicates
from fastncd.scoring.folds import Split, assign_folds, decoded, fold_splits

_DEFAULT_FOLDS = 5
# On more rows than this, one fold gives an interval of about a point either way at a fifth of the
# cost. With more than _MANY_BYTES of text, a quarter of these rows is enough.
_MANY_ROWS = 20_000
_MANY_BYTES = 10_000_000


@dataclass(frozen=True)
class Dataset:
    """The training rows, followed by the test rows if there are any.

    `texts` are as the methods see them and `originals` as they were given. `codes` index `classes`.
    Duplicates share a number in `groups`. `row_numbers` name the rows to the user.
    """

    texts: list[Text]
    originals: list[bytes]
    row_numbers: list[int]
    classes: Classes
    codes: Ints
    groups: Ints
    n_train: int
    splits: list[Split]

    @property
    def train(self) -> Ints:
        return np.arange(self.n_train)

    @property
    def test(self) -> Ints:
        """The rows of the test set; empty if none was given."""
        return np.arange(self.n_train, len(self.texts))

    @property
    def cross_validated(self) -> bool:
        return len(self.splits) > 1

    @cached_property
    def scored(self) -> Ints:
        """The rows that every method is asked to predict."""
        return self.train if self.cross_validated else self.splits[0][1]

    @cached_property
    def leaked(self) -> Mask:
        """Which of the scored rows are test rows that duplicate a training row."""
        repeats = np.isin(self.groups[self.scored], self.groups[self.train])
        return repeats & (self.scored >= self.n_train)

    @cached_property
    def rare_class(self) -> int | None:
        """Of two training classes, the smaller; of equals, the later in sorted order."""
        sizes = self.class_sizes
        present = np.flatnonzero(sizes)[::-1]
        return int(present[sizes[present].argmin()]) if len(present) == 2 else None

    @property
    def class_sizes(self) -> Ints:
        """How many training rows each class has."""
        return np.bincount(self.codes[: self.n_train], minlength=len(self.classes))

    def texts_at(self, rows: Ints) -> list[Text]:
        return [self.texts[row] for row in rows.tolist()]

    def labels_at(self, rows: Ints) -> Classes:
        return self.classes[self.codes[rows]]

    def encode(self, labels: Sequence[Any]) -> Ints:
        """The class numbers of a model's predictions."""
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}
        return np.array([code_of[label] for label in labels], np.intp)


def make_dataset(
    texts: Texts,
    labels: Labels,
    test_texts: Texts | None,
    test_labels: Labels | None,
    *,
    row_numbers: Sequence[int] | None,
    clean: TextCleaner | Mapping[str, Any] | None,
    folds: int | None,
    seed: int,
) -> Dataset:
    """Check, clean and split the data of `compare`, which documents the arguments."""
    originals = as_bytes(texts)
    n_train = len(originals)
    classes, codes = encode_labels(labels, n_train)
    if len(classes) < 2:
        raise ValueError(f"every training label is {classes.tolist()[0]!r}: two classes are needed")
    if (test_texts is None) != (test_labels is None):
        raise ValueError("give both test_texts and test_labels, or neither")
    if test_texts is not None and test_labels is not None:
        tested = as_bytes(test_texts, "test_texts")
        if not tested:
            raise ValueError("the test set has no rows")
        try:
            classes, moved, test_codes = merge_labels(classes, test_labels, len(tested))
        except ValueError as error:
            raise ValueError(f"in the test set, {error}") from None
        originals, codes = originals + tested, np.concatenate([moved[codes], test_codes])

    if row_numbers is None:
        row_numbers = [*range(1, n_train + 1), *range(1, len(originals) - n_train + 1)]
    numbers = [int(number) for number in row_numbers]
    if len(numbers) != len(originals):
        raise ValueError(f"there are {len(originals):,} rows but {len(numbers):,} row_numbers")

    seen = [decoded(data) for data in originals]
    if clean:
        cleaner = TextCleaner(**clean) if isinstance(clean, Mapping) else clean
        seen = list(cleaner.transform(seen))
    groups, rows = group_duplicates(seen), np.arange(len(seen))
    if test_texts is not None:
        splits = [(rows[:n_train], rows[n_train:])]
    elif not groups.any():
        raise ValueError("every text is the same, so there is nothing to cross-validate")
    else:
        splits = fold_splits(rows, assign_folds(codes, groups, folds or _DEFAULT_FOLDS, seed))
        if folds is None and _is_large(originals):
            # The first fold gets the largest group of duplicates, so the last is more typical.
            splits = splits[-1:]
    return Dataset(seen, originals, numbers, classes, codes, groups, n_train, splits)


def _is_large(texts: list[bytes]) -> bool:
    return len(texts) > (_MANY_ROWS // 4 if sum(map(len, texts)) > _MANY_BYTES else _MANY_ROWS)
