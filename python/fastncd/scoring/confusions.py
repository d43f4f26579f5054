"""What a classifier got wrong: single rows, and the cells of a confusion matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fastncd._base.arrays import Ints

Label = str | int | bool


@dataclass(frozen=True)
class Confusion:
    """How many rows with one label got one prediction."""

    label: Label
    prediction: Label
    count: int


@dataclass(frozen=True)
class Mistake:
    """A row that a classifier got wrong, with the start of its text."""

    row: int
    text: str
    label: Label
    prediction: Label


def count_confusions(truth: Ints, predicted: Ints, classes: Sequence[Label]) -> list[Confusion]:
    """The cells that are not zero, largest first. The class numbers index `classes`."""
    cells = Counter(zip(truth.tolist(), predicted.tolist(), strict=True)).most_common()
    return [Confusion(classes[row], classes[column], count) for (row, column), count in cells]
