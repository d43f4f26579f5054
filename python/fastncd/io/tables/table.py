"""A whole table in memory, checked for use as training data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from fastncd._base.atomic import PathLike
from fastncd._base.display import counted, excerpt, html_table, listed
from fastncd._base.memory import check_memory
from fastncd.io.tables.labels import are_measurements, joined_labels, label_key
from fastncd.io.tables.reader import Column, Reader, open_table

MAX_ROWS = 50_000_000
# Free memory is checked each time that the table has grown by about this many bytes.
_MEMORY_STEP = 1 << 26


@dataclass(frozen=True, repr=False)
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
    names : list of str, or None
        Each text's FASTA header, or its path within a folder. None for other formats.
    """

    texts: list[str]
    labels: list[str] | None
    rows: list[int]
    notes: list[str]
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        classes = "no labels" if self.labels is None else counted(len(set(self.labels)), "class")
        notes = f", {counted(len(self.notes), 'note')}" if self.notes else ""
        return f"<Table of {counted(len(self), 'text')}, {classes}{notes}>"

    def _repr_html_(self) -> str:
        named = {"row": self.rows, "name": self.names, "label": self.labels, "text": self.texts}
        columns = [[name, *map(str, cells[:10])] for name, cells in named.items() if cells]
        rows = [[excerpt(cell, 100) for cell in row] for row in zip(*columns, strict=True)]
        return html_table(rows or [["text"]], [repr(self)[1:-1], *self.notes[:3]])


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

    `Table.rows` gives each text's row in the file, and `Table.notes` says if any were left out.

    Parameters
    ----------
    path : str or path
        CSV, TSV, JSON, JSON Lines, fastText's format, FASTA or plain text, compressed or not;
        Parquet; a workbook; a folder with a sub-folder for each class; or ``"-"`` for standard
        input.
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
        Take every distinct label for a class. By default labels that look like slips of each
        other (``Spam`` and ``spam``, ``1`` and ``1.0``) or like measurements are refused.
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
        table = _rows_with_text(reader)
        if table.labels is not None:
            _check_labels(reader, table.labels, table.rows, exact_labels)
        elif require_labels and not table:
            raise ValueError(". ".join([f"{reader.name} has no row with a text", *table.notes[:1]]))
        elif require_labels:
            raise ValueError(reader.why_no_labels())
    return table


def _rows_with_text(reader: Reader) -> Table:
    texts, labels, rows, names = list[str](), list[str](), list[int](), list[str]()
    total = first_empty = unchecked = 0
    for batch in reader.batches():
        if (total := total + len(batch)) > MAX_ROWS:
            raise ValueError(f"{reader.name} has over {MAX_ROWS:,} rows, the limit: use a sample")
        if (unchecked := unchecked + sum(map(len, batch.texts)) + 100 * len(batch)) > _MEMORY_STEP:
            unchecked = 0
            check_memory(4 * _MEMORY_STEP, f"Reading more of {reader.name}", "Use a sample of it.")
        if not first_empty and "" in batch.texts:
            first_empty = batch.rows[batch.texts.index("")]
        texts += filter(None, batch.texts)
        labels += compress(batch.labels, batch.texts)
        rows += compress(batch.rows, batch.texts)
        names += compress(batch.names or (), batch.texts)
    if first_empty:
        reader.notes.append(
            f"{reader.name}: rows with no text, left out: {total - len(texts):,}, the first being "
            f"row {first_empty}"
        )
    return Table(texts, labels if any(labels) else None, rows, reader.notes, names or None)


def _check_labels(reader: Reader, labels: list[str], rows: list[int], exact: bool) -> None:
    counts = Counter(labels)
    if "" in counts:
        raise ValueError(f"{reader.where(rows[labels.index('')])} has no label")
    if exact:
        return
    if are_measurements(counts):
        raise ValueError(
            f"{reader.name}: the labels look like measurements ({listed(counts, 3)}), which would "
            "make nearly each row its own class. Group them into ranges, choose another column "
            "with `label_column`, or pass `exact_labels=True` if they do name classes"
        )
    spellings: dict[object, str] = {}
    for label in counts:
        if (other := spellings.setdefault(label_key(label), label)) != label:
            raise ValueError(
                f"{reader.where(rows[labels.index(label)])} has the label {label!r}, and row "
                f"{rows[labels.index(other)]} has {other!r}. Spell them alike, or pass "
                "`exact_labels=True` if they are different classes"
            )
    if joined := joined_labels(counts):
        reader.notes.append(
            f"{reader.name}: a label such as {joined[0][:60]!r} is taken as one class, not as "
            "several. The manual's recipes show how to learn several labels a text"
        )
