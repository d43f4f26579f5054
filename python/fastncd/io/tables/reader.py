"""Any supported file as a stream of texts and labels."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from fastncd._base.atomic import PathLike, is_stream
from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.cells import joined_text
from fastncd.io.tables.folder import folder_files
from fastncd.io.tables.formats import open_raw
from fastncd.io.tables.labels import class_finder, label_text, row_label
from fastncd.io.tables.layout import NOT_LABELS_FIRST, Columns, Request
from fastncd.io.tables.source import Source, digest_files, stored_copy

Column = str | int

_BATCH_ROWS = 8192


class Record(NamedTuple):
    """One data row. `text`, `label` and `name` are empty where the row has none."""

    row: int
    text: str
    label: str
    kept: Sequence[Any]
    name: str


@dataclass(frozen=True)
class Batch:
    """Consecutive data rows, by column. A text or a label is empty where the row has none."""

    rows: range
    texts: list[str]
    labels: list[Any]
    names: list[str] | None = None
    kept: Sequence[Sequence[Any]] = ()

    @classmethod
    def of(cls, texts: list[str], first_row: int = 1) -> "Batch":
        """A batch of texts that come from no file."""
        return cls(range(first_row, first_row + len(texts)), texts, [""] * len(texts))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Batch":
        names = None if self.names is None else self.names[part]
        kept = [column[part] for column in self.kept]
        return Batch(self.rows[part], self.texts[part], self.labels[part], names, kept)


class Reader:
    """A table whose columns have been found. Each iteration is a new pass over its rows."""

    def __init__(self, source: Source, request: Request) -> None:
        self._source, self._request = source, request
        self._raw = raw = open_raw(source, request)
        self._columns = columns = Columns(raw, request, source.name)
        self.name, self.notes = source.name, source.notes
        self.has_labels, self.has_names = columns.label is not None, raw.name_column is not None
        #: The name and the kind of each kept column, as the writers take them.
        self.kept_schema = [
            (raw.columns[i], raw.types[i] if raw.types else "text") for i in columns.kept
        ]
        if request.label and not (self.has_labels or raw.fixed):
            source.note(f"{self.name} has no column {request.label!r} to score against")
        needs_labels = request.header or request.training or request.find_class
        if needs_labels and self.has_labels and not (raw.named or request.text or request.label):
            self._check_order()

    def batches(self, skip: int = 0) -> Iterator[Batch]:
        """The rows after the first `skip`, a megabyte or a few thousand of them at a time."""
        columns, done = self._columns, 0
        optional = [i for i in (columns.label, self._raw.name_column) if i is not None]
        count = len(columns.texts)
        for _, chunk in self._raw.chunks([*columns.texts, *optional, *columns.kept]):
            size = len(chunk[0])
            for start in range(max(skip - done, 0), size, _BATCH_ROWS):
                rows = range(done + 1, done + size + 1)[start : start + _BATCH_ROWS]
                cells: list[Any] = [column[start : start + _BATCH_ROWS] for column in chunk]
                texts, rest = self._texts(rows, cells[:count]), cells[count:]
                labels = self._labels(rows, rest.pop(0)) if self.has_labels else [""] * len(rows)
                yield Batch(rows, texts, labels, rest.pop(0) if self.has_names else None, rest)
            done += size

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            kept = zip(*batch.kept, strict=True) if batch.kept else repeat(())
            names = batch.names or repeat("")
            yield from map(Record, batch.rows, batch.texts, batch.labels, kept, names)

    def fingerprint(self) -> str:
        """Equal for two readers only if they give the same rows."""
        path, columns = self._source.path, self._columns
        files = folder_files(path) if path.is_dir() else [""]
        options = replace(self._request, find_class=None), self._source.encoding
        found = self._source.suffix, self._raw.columns, columns.texts, columns.label, columns.kept
        return ascii((digest_files(path / file for file in files), files, options, found))

    def where(self, row: int) -> str:
        """A row as messages name it. Finding its line takes a pass over the file."""
        if self._raw.unit is None:
            return f"{self.name}, row {row}"
        places = (place for chunk in self._raw.chunks(self._columns.texts) for place in chunk[0])
        return f"{self.name}, row {row} ({self._raw.unit} {next(islice(places, row - 1, None))})"

    def why_no_labels(self) -> str:
        """The message for a file that was needed with labels and has none."""
        if self._raw.fixed and self._raw.hint:
            return f"{self.name} has no labels: {self._raw.hint}"
        if not self.has_labels:
            return self._columns.missing("label", "label_column")
        return f"{self.name} has no labels: no row has both a text and a label"

    def _texts(self, rows: range, columns: list[list[Any]]) -> list[str]:
        texts = columns[0]
        if columns[1:] or {*map(type, texts)} != {str} or any(map(str.isspace, texts)):
            texts = self._convert(joined_text, rows, zip(*columns, strict=True))
        with suppress(UnicodeEncodeError):
            if len("".join(texts).encode()) <= MAX_TEXT_BYTES:
                return texts
        return [self._encodable(row, text) for row, text in zip(rows, texts, strict=True)]

    def _encodable(self, row: int, text: str) -> str:
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            self._source.note(
                f"{self.name}, row {row} holds half of a character, such as an emoji that was cut "
                "in two (a lone surrogate), and counts as a row with no text",
                kind="lone surrogate",
            )
            return ""
        if size > MAX_TEXT_BYTES:
            raise ValueError(f"{self.where(row)}: the text is over {MAX_TEXT_BYTES >> 20} MiB")
        return text

    def _labels(self, rows: range, cells: list[Any]) -> list[Any]:
        separator = self._request.label_separator
        if {*map(type, cells)} in ({str}, {int}) and not separator:
            return list(map({cell: label_text(cell) for cell in set(cells)}.__getitem__, cells))
        return self._convert(lambda cell: row_label(cell, separator), rows, cells)

    def _convert(self, convert: Callable[[Any], Any], rows: range, cells: Any) -> list[str]:
        done = list[str]()
        try:
            done.extend(map(convert, cells))
        except ValueError as error:
            raise ValueError(f"{self.where(rows[len(done)])}: {error}") from None
        return done

    def _check_order(self) -> None:
        """Refuse a headerless file whose first column is plainly the texts, or row numbers."""
        first = [record for record in islice(self, 1000) if record.text]
        texts, labels = [record.text for record in first], {str(record.label) for record in first}
        if not first or any(map(self._request.knows, labels)):
            return
        ids_first = len(labels) == len(texts) > 3 and all("\t" in text for text in texts)
        longer = max(map(len, labels)) > max(map(len, texts))
        if ids_first or (longer and len(labels) > max(len(set(texts)), 2)):
            raise ValueError(f"{self.name} {NOT_LABELS_FIRST}")


@contextmanager
def open_table(
    path: PathLike,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    encoding: str | None = None,
    classes: Iterable[Any] | None = None,
    **options: Any,
) -> Iterator[Reader]:
    """Open a table without holding it in memory. `read_table` and `Request` explain the options.

    `classes` are the labels of the model that the rows are for. Without a header, a line's first
    field is a label only if some such fields are among them.
    """
    texts = [text_column] if isinstance(text_column, Column) else text_column or []
    label = None if label_column is None else str(label_column)
    find = None if classes is None else class_finder(classes)
    request = Request(tuple(map(str, texts)), label, find, **options)
    name = "standard input" if os.fspath(path) == "-" else os.fspath(path)
    with stored_copy(path) if is_stream(path) else nullcontext(Path(path)) as stored:
        yield Reader(Source(stored, name, encoding), request)
