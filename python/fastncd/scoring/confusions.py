"""What a classifier got wrong: single rows, and the cells of a confusion matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fastncd._base.arrays import Ints
from fastncd.reporting.elements import ConfusionMatrix, Element, Heading, TextTable
from fastncd.reporting.wording import excerpt

Label = str | int | bool

_CONFUSIONS_SHOWN = 10
_LABEL_LENGTH = 50


@dataclass(frozen=True)
class Confusion:
    """How many rows with one label got one prediction."""

    label: Label
    prediction: Label
    count: int


@dataclass(frozen=True)
class Mistake:
    """A row that a classifier got wrong, with the start of its text. Several labels are a list."""

    row: int
    text: str
    label: Label | list[Label]
    prediction: Label | list[Label]


def count_confusions(truth: Ints, predicted: Ints, classes: Sequence[Label]) -> list[Confusion]:
    """The cells that are not zero, largest first. The class numbers index `classes`."""
    cells = Counter(zip(truth.tolist(), predicted.tolist(), strict=True)).most_common()
    return [Confusion(classes[row], classes[column], count) for (row, column), count in cells]


def name_of(label: Label | list[Label]) -> str:
    """A label, or a list of them, cut to fit a table."""
    labels = label if isinstance(label, list) else [label]
    return ", ".join(excerpt(str(one), _LABEL_LENGTH) for one in labels)


def show_mistakes(mistakes: Sequence[Mistake]) -> TextTable:
    """The mistakes as a table."""
    rows = ((m.row, name_of(m.label), name_of(m.prediction), m.text) for m in mistakes)
    return TextTable([("row", "label", "prediction", "text"), *rows], "><<<")


def show_confusions(confusions: Sequence[Confusion]) -> Iterator[Element]:
    """The commonest confusions, and the matrix if a browser can draw it."""
    if wrong := [cell for cell in confusions if cell.label != cell.prediction][:_CONFUSIONS_SHOWN]:
        rows = ((name_of(c.label), name_of(c.prediction), f"{c.count:,}") for c in wrong)
        yield Heading("Commonest confusions")
        yield TextTable([("label", "prediction", "rows"), *rows], "<<")
        yield ConfusionMatrix({(cell.label, cell.prediction): cell.count for cell in confusions})
