"""A whole table in memory, checked for use as training data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fastncd._base.atomic import PathLike
from fastncd.io.tables.grid import cell_text, fold
from fastncd.io.tables.reader import Column, Reader, Record, open_table


@dataclass(frozen=True)
class Table:
    """The rows of a file that hold a text.

    Attributes
    ----------
    texts : list of str
        Exactly as the file has them.
    labels : list of str, or None
        None if the file has no labels.
    rows : list of int
        Each text's data row in the file, counted from 1.
    notes : list of str
        What was guessed or left out while reading.
    """

    texts: list[str] = field(repr=False)
    labels: list[str] | None = field(repr=False)
    rows: list[int] = field(repr=False)
    notes: list[str]

    def __len__(self) -> int:
        return len(self.texts)


def read_table(
    path: PathLike,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    header: bool = True,
    encoding: str | None = None,
    sheet: str | None = None,
    exact_labels: bool = False,
    require_labels: bool = False,
) -> Table:
    """Read the texts and labels of a file, leaving out rows with no text.

    Parameters
    ----------
    path : str or path
        CSV, TSV, JSON Lines or plain text, gzip-compressed or not; Parquet; a workbook; a folder
        with a sub-folder for each class; or ``"-"`` for standard input.
    text_column : str, int or a list of them, optional
        By name, or by number from 1. Several are joined by a space. The default is ``text``.
    label_column : str or int, optional
        The default is ``label``, if there is such a column.
    header : bool
        False if the first row is data.
    encoding : str, optional
        The default is a guess, which `Table.notes` names unless it is Unicode.
    sheet : str, optional
        The sheet of a workbook. The default is the one with the header.
    exact_labels : bool
        Take labels that differ only in case or a final full stop for different classes,
        rather than for a slip.
    require_labels : bool
        Refuse a file that has no texts or no labels.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous, or some texts have a label and others none.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tickets.csv"
    >>> _ = path.write_text("Label;Text\\n007;Where is my parcel?\\n")
    >>> table = read_table(path)
    >>> table.texts, table.labels
    (['Where is my parcel?'], ['007'])
    """
    with open_table(
        path,
        text_column=text_column,
        label_column=label_column,
        header=header,
        encoding=encoding,
        sheet=sheet,
        training=True,
    ) as reader:
        texts, labels, rows, firsts = _with_text(reader)
    labelled = any(firsts)
    if labelled:
        _check_labels(reader, firsts, exact_labels)
        reader.check_order(texts, firsts)
        if not reader.grid.named and labels.count(labels[0]) == 1 and len(labels) > 5 * len(firsts):
            reader.notes.append(
                f"{reader.name}: only the first row has the label {labels[0]!r}. If that row is a "
                "header, name its columns with --text-column and --label-column"
            )
    elif require_labels:
        raise ValueError(
            _why_unusable(reader) if texts else f"{reader.name} has no row with a text"
        )
    return Table(texts, labels if labelled else None, rows, reader.notes)


def _label_key(label: str) -> str:
    """The form that a label shares with its likely slips."""
    return fold(label).removesuffix(".")


def class_finder(classes: Iterable[Any]) -> Callable[[str], Any]:
    """A function from a test row's label to the training class that it names, or None.

    >>> find = class_finder(["billing", 7])
    >>> find("Billing."), find("7"), find("other")
    ('billing', 7, None)
    """
    exact = {cell_text(label): label for label in classes}
    loose = {_label_key(name): label for name, label in exact.items()}
    return lambda name: exact[name] if name in exact else loose.get(_label_key(name))


def _with_text(reader: Reader) -> tuple[list[str], list[str], list[int], dict[str, Record]]:
    """The texts, their labels and rows, and the first record with each label."""
    names = reader.grid.columns
    # Files joined end to end repeat their header.
    text_name = label_name = None
    if reader.grid.separator and reader.grid.named and reader.label_column is not None:
        text_name = " ".join(names[column] for column in reader.text_columns)
        label_name = names[reader.label_column]
    texts, labels, rows, left_out = [], [], [], []
    firsts: dict[str, Record] = {}
    for record in reader:
        row, text, label, _, _ = record
        if text and not (text == text_name and label.lstrip("\ufeff") == label_name):
            texts.append(text)
            labels.append(label)
            rows.append(row)
            if label not in firsts:
                firsts[label] = record
        elif label:
            left_out.append(record)
    if left_out:
        first = reader.where(left_out[0].row, left_out[0].place)
        reader.notes.append(f"{first} has a label but no text; rows so left out: {len(left_out)}")
    return texts, labels, rows, firsts


def _why_unusable(reader: Reader) -> str:
    if reader.grid.unlabelled:
        return f"{reader.name} has no labels: {reader.grid.unlabelled}"
    if reader.label_column is None:
        return reader.missing("label", "--label-column")
    return f"{reader.name} has no labels: the label column is empty"


def _check_labels(reader: Reader, firsts: dict[str, Record], exact: bool) -> None:
    if unlabelled := firsts.get(""):
        raise ValueError(f"{reader.where(unlabelled.row, unlabelled.place)} has no label")
    seen: dict[str, Record] = {}
    for record in () if exact else firsts.values():
        other = seen.setdefault(_label_key(record.label), record)
        if other is not record:
            raise ValueError(
                f"{reader.where(record.row, record.place)} has the label {record.label!r}, and row "
                f"{other.row} has {other.label!r}. Spell them alike, or pass --exact-labels if "
                "they are different classes"
            )
