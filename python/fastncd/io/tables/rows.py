"""Rows as the reader hands them on, from a file or from a live pipe."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from fastncd.io.tables.decoding import decoded, split_lines, whole_lines


class Record(NamedTuple):
    """One data row. `text`, `label` and `name` are empty where the row has none."""

    row: int
    text: str
    label: Any
    kept: Sequence[Any]
    name: str


@dataclass(frozen=True)
class Batch:
    """Consecutive data rows, by column. A text or a label is empty where the row has none."""

    rows: range
    texts: list[str]
    #: A list where a row has several labels, and None where an annotator rejected its label.
    labels: list[Any]
    names: list[str] | None = None
    kept: Sequence[Sequence[Any]] = ()
    #: Each row as the file has it, if that was asked for and a row is a line.
    lines: list[str] | None = None
    #: By row number, the message for each malformed row. Such a row has no text.
    faults: Mapping[int, str] = field(default_factory=dict)
    #: Roughly how much of the input has been read, from 0 to 1.
    share: float = 0.0

    @classmethod
    def of(cls, texts: list[str], first_row: int = 1) -> "Batch":
        """A batch of texts that come from no file."""
        return cls(range(first_row, first_row + len(texts)), texts, [""] * len(texts))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Batch":
        rows, kept = self.rows[part], [column[part] for column in self.kept]
        names, lines = (cells and cells[part] for cells in (self.names, self.lines))
        faults = (
            {row: self.faults[row] for row in rows if row in self.faults} if self.faults else {}
        )
        return Batch(
            rows, self.texts[part], self.labels[part], names, kept, lines, faults, self.share
        )


def line_batches(read: Callable[[int], bytes], encoding: str | None) -> Iterator[Batch]:
    r"""Yield all the lines that have arrived as one batch, as soon as there is one.

    `read` returns the bytes that are waiting, as ``read1`` does. Every line gives one row: one that
    is oversized or not valid in `encoding` has no text, and is among the batch's `faults`.

    >>> import io
    >>> pipe = io.BytesIO(b"a\tb\r\n \nlast")
    >>> [batch.texts for batch in line_batches(pipe.read1, None)]
    [['a\tb', ''], ['last']]
    """
    row, encoding = 1, encoding or "UTF-8"
    for block in whole_lines(decoded(iter(partial(read, 1 << 20), b""), encoding)):
        lines, faults = split_lines(block.removeprefix("\ufeff" * (row == 1)), encoding)
        batch = Batch.of(["" if line.isspace() else line for line in lines], row)
        yield replace(batch, faults={row + i: f"line {row + i}: {f}" for i, f in faults.items()})
        row += len(lines)
