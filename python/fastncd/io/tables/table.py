"""A whole table in memory, checked for use as training data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

from fastncd._base.memory import check_memory
from fastncd.io.tables.labels import (
    are_measurements,
    class_finder,
    label_key,
    label_list,
    not_one_class,
)
from fastncd.io.tables.reader import Column, Paths, Reader, open_table
from fastncd.reporting.wording import counted, excerpt, listed

MAX_ROWS = 50_000_000
# Free memory is checked each time that the table has grown by about this many bytes.
_MEMORY_STEP = 1 << 26
# Among this many tags, some differ in letter case alone and mean to, as Turkey and turkey do.
_VOCABULARY = 1000


@dataclass(frozen=True, repr=False)
class Table:
    """The rows of a file that hold a text.

    Attributes
    ----------
    texts : list of str
        Exactly as the file has them.
    labels : list of str, list of lists of str, or None
        A list for each text if any text has several labels. None if the file has no labels.
    rows : list of int
        Each text's data row in the file, counted from 1.
    notes : list of str
        What was guessed or left out while reading.
    names : list of str, or None
        Each text's FASTA header, or its path within a folder. None for other formats.
    """

    texts: list[str]
    labels: list[Any] | None
    rows: list[int]
    notes: list[str]
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        count = len({*chain.from_iterable(map(label_list, self.labels or ()))})
        classes = counted(count, "class") if count else "no labels"
        notes = f", {counted(len(self.notes), 'note')}" if self.notes else ""
        return f"<Table of {counted(len(self), 'text')}, {classes}{notes}>"

    def _repr_html_(self) -> str:
        from fastncd.reporting.browser import fragment
        from fastncd.reporting.elements import Line, TextTable

        named = {"row": self.rows, "name": self.names, "label": self.labels, "text": self.texts}
        columns = [[name, *map(str, cells[:10])] for name, cells in named.items() if cells]
        rows = [[excerpt(cell, 100) for cell in row] for row in zip(*columns, strict=True)]
        lines = map(Line, [repr(self)[1:-1], *self.notes[:3]])
        return fragment([TextTable(rows or [["text"]], "<" * max(len(columns), 1)), *lines])


def read_table(
    path: Paths,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    header: bool = True,
    input_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    label_separator: str | None = None,
    skip_unlabelled: bool = False,
    exact_labels: bool = False,
    require_labels: bool = False,
) -> Table:
    """Read the texts and labels of a file, leaving out rows with no text.

    `Table.rows` gives each text's row in the file, and `Table.notes` says if any were left out.

    Parameters
    ----------
    path : str, path or a list of them
        CSV, TSV, JSON, JSON Lines, fastText's format, FASTA, mail or plain text, compressed or
        not; Parquet or Arrow; a workbook; or ``"-"`` for standard input. Several files, or a
        folder of tables, are one table. Any other folder has one text a file, and a sub-folder
        for each class.
    text_column : str, int or a list of them, optional
        By name, by a path such as ``"data.text"``, or by number from 1. Several are joined by a
        space. The default is ``text``.
    label_column : str or int, optional
        The default is ``label``, if there is such a column.
    header : bool
        False if the first row is data.
    input_format : str, optional
        ``csv``, ``tsv``, ``jsonl``, ``json``, ``parquet``, ``arrow``, ``xlsx``, ``mbox``, ``eml``,
        ``fasta``, ``fasttext``, ``lines`` (one text a line) or ``files`` (one text a file). The
        default goes by the extension.
    encoding : str, optional
        The default is a guess, which `Table.notes` names unless it is Unicode.
    sheet : str, optional
        The sheet of a workbook. The default is the one with the header.
    label_separator : str, optional
        What joins several labels in one cell, such as ``"|"``. The labels become lists.
    skip_unlabelled : bool
        Leave out the texts that have no label.
    exact_labels : bool
        Take every distinct label for a class. By default labels are refused that look like slips
        of each other (``Spam`` and ``spam``, ``1`` and ``1.0``), joined labels, JSON or
        measurements.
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
        input_format=input_format,
        encoding=encoding,
        sheet=sheet,
        label_separator=label_separator,
        skip_unlabelled=skip_unlabelled,
        training=True,
    ) as reader:
        table = collect(reader, skip_unlabelled)
        if table.labels is not None:
            _check_labels(reader, table.labels, table.rows, exact_labels)
        elif require_labels and not (table or skip_unlabelled):
            raise ValueError(". ".join([f"{reader.name} has no row with a text", *table.notes[:1]]))
        elif require_labels:
            raise ValueError(reader.why_no_labels())
    return table


def collect(reader: Reader, skip_unlabelled: bool, max_rows: int | None = None) -> Table:
    """Hold the rows that have a text, and note those that are left out."""
    texts, labels, rows, names = list[str](), list[Any](), list[int](), list[str]()
    left_out: dict[str, list[int]] = {}
    unchecked, limit = 0, max_rows or MAX_ROWS
    for batch in reader.batches():
        if (unchecked := unchecked + sum(map(len, batch.texts)) + 100 * len(batch)) > _MEMORY_STEP:
            unchecked = 0
            check_memory(4 * _MEMORY_STEP, f"Reading more of {reader.name}", "Use a sample of it.")
        usable = [True] * len(batch)
        if skip_unlabelled or "" in batch.texts or None in batch.labels:
            for i, (text, label) in enumerate(zip(batch.texts, batch.labels, strict=True)):
                if not text or label is None or (skip_unlabelled and not label):
                    why = "a rejected label" if label is None else "no label" if text else "no text"
                    left_out.setdefault(why, [batch.rows[i], 0])[1] += 1
                    usable[i] = False
        texts += compress(batch.texts, usable)
        labels += compress(batch.labels, usable)
        rows += compress(batch.rows, usable)
        names += compress(batch.names or (), usable)
        if len(rows) > limit or batch.rows[-1] > MAX_ROWS:
            raise ValueError(f"{reader.name} has over {limit:,} rows, the limit: use a sample")
    for why, (first, count) in left_out.items():
        reader.notes.append(
            f"{reader.name}: rows with {why}, left out: {count:,}, the first being row {first}"
        )
    if list in map(type, labels):
        labels = list(map(label_list, labels))
    return Table(texts, labels if any(labels) else None, rows, reader.notes, names or None)


def match_labels(
    reader: Reader, table: Table, classes: list[Any], several: bool, exact: bool
) -> list[Any]:
    """A test table's labels as a model spells them: a list a row if it gives a text `several`."""
    class_of, spelled, alone = class_finder(classes), {}, {*map(str, classes)}
    lists = [*map(label_list, table.labels or [""] * len(table))]
    for row, labels in zip(table.rows, lists, strict=True):
        if labels[1:] and not several:
            raise ValueError(f"{reader.where(row)} has several labels, and the model gives one")
        for label in labels:
            if label not in spelled:
                found = class_of(label)
                if found is None and not exact and (cause := not_one_class(label, alone)):
                    raise _not_a_class(reader.where(row), label, cause)
                spelled[label] = label if found is None else str(found)
    if several:
        return [[*dict.fromkeys(map(spelled.get, labels))] for labels in lists]
    return [spelled[labels[0]] if labels else "" for labels in lists]


def _not_a_class(place: str, label: str, cause: str) -> ValueError:
    return ValueError(
        f"{place} has the label {label!r:.80}, which {cause}. If it does name one class, pass "
        "`exact_labels=True`"
    )


def _check_labels(reader: Reader, labels: list[Any], rows: list[int], exact: bool) -> None:
    counts = Counter(chain.from_iterable(labels) if isinstance(labels[0], list) else labels)
    if "" in counts:
        raise ValueError(
            f"{reader.where(rows[labels.index('')])} has no label. To learn from the labelled rows "
            "alone, pass `skip_unlabelled=True`"
        )
    if exact:
        return
    if are_measurements(counts):
        raise ValueError(
            f"{reader.name}: the labels look like measurements ({listed(counts, 3)}), which would "
            "make nearly each row its own class. Group them into ranges, choose another column "
            "with `label_column`, or pass `exact_labels=True` if they do name classes"
        )

    def row_of(label: str) -> int:
        return next(row for row, own in zip(rows, labels, strict=True) if label in label_list(own))

    spellings: dict[object, str] = {}
    twins = ""
    # A label that is one of a list is whole, even if its parts are labels too.
    alone = () if isinstance(labels[0], list) else counts
    for label in counts:
        if (other := spellings.setdefault(label_key(label), label)) != label:
            if alone or len(counts) < _VOCABULARY:
                raise ValueError(
                    f"{reader.where(row_of(label))} has the label {label!r}, and row "
                    f"{row_of(other)} has {other!r}. Spell them alike, or pass `exact_labels=True` "
                    "if they are different classes"
                )
            twins = f"{other!r} and {label!r}"
        if cause := not_one_class(label, alone):
            raise _not_a_class(reader.where(row_of(label)), label, cause)
    if twins:
        reader.notes.append(f"{reader.name}: labels such as {twins} are kept apart")
    if joined := next((label for label in alone if "|" in label.strip("|")), None):
        reader.notes.append(
            f"{reader.name}: a label such as {joined[:60]!r} is taken as one class. If it is "
            "several, pass `label_separator='|'`"
        )
