"""The input files of the commands, and the options that say how to read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd.cli.flags import as_flags
from fastncd.cli.parsing import FlagGroup, argument, option, switch
from fastncd.cli.terminal import note

if TYPE_CHECKING:
    from fastncd.io.tables import Reader, Record, Table

#: The file name that stands for standard input or standard output.
STANDARD_STREAM = Path("-")
#: One file or folder, or several that are read as one table.
Paths = Path | Sequence[Path]


def check_one_stdin(*inputs: Path | None) -> None:
    """Refuse to read standard input for two files."""
    if inputs.count(STANDARD_STREAM) > 1:
        raise ValueError("standard input can stand for one file only")


def show_notes(notes: Sequence[str]) -> None:
    """Print what a reader guessed or left out. A folder may have a note for every file."""
    distinct = list(dict.fromkeys(notes))
    for text in distinct[:5]:
        note(f"Note: {as_flags(text)}.")
    if distinct[5:]:
        note(f"Note: and {len(distinct) - 5:,} more like these.")


TRAIN_HELP = (
    "Labelled texts: CSV, TSV, JSON, fastText lines, Parquet, xlsx, a folder with a "
    "sub-folder for each class, or - for standard input."
)
TRAIN = argument("TRAIN", TRAIN_HELP)
INPUT = argument("INPUT", "Texts to classify: a table, a folder, FASTA, one a line, or -.")
INPUTS = argument("INPUT...", "Tables or a folder of them, texts one a line, mail, or -.")


@dataclass(frozen=True)
class InputFlags(FlagGroup):
    """How to read the input files."""

    text_column: list[str] | None = option(
        "NAME",
        "Column of the texts: a name, a path such as data.text, or a number from 1. "
        "Repeat it to join columns with a space.  [default: text]",
    )
    label_column: str | None = option("NAME", "Column of the labels, likewise.  [default: label]")
    no_header: bool = switch("The first row is data: the label, then the text.")
    input_format: str | None = option(
        "NAME",
        "csv, tsv, jsonl, json, parquet, arrow, xlsx, mbox, eml, fasta, fasttext, lines "
        "(one text a line) or files (one text a file).  [default: by extension]",
    )
    encoding: str | None = option("NAME", "Encoding of the input files.  [default: detected]")
    sheet: str | None = option("NAME", "Sheet of a workbook.  [default: the table's]")
    label_separator: str | None = option(
        "SEP", "What joins several labels in one cell, such as '|'."
    )
    skip_unlabelled: bool = switch("Learn from the rows that have a label.")
    exact_labels: bool = switch("Take each distinct label for a class, without checks.")

    def keywords(self) -> dict[str, Any]:
        """These options as `read_table` takes them."""
        options = self.given()
        return {"header": not options.pop("no_header"), **options}

    def open(self, path: Paths, **how: Any) -> AbstractContextManager["Reader"]:
        """Open a file that may be larger than memory. `how` is passed on to `open_table`."""
        from fastncd.io.tables import open_table

        layout = {name: value for name, value in self.keywords().items() if name != "exact_labels"}
        return open_table(path, **layout, **how)

    def records(self, path: Paths, most: int | None = None, **how: Any) -> list["Record"]:
        """The first rows of a file, with a text or not. What the reader guessed is printed."""
        with self.open(path, **how) as reader:
            records = list(islice(reader, most))
        show_notes(reader.notes)
        return records

    def texts(self, path: Paths, most: int | None = None) -> list[str]:
        """The first texts of a file, whatever its labels are."""
        with self.open(path, labels=False) as reader:
            texts = list(islice((t for batch in reader.batches() for t in batch.texts if t), most))
        show_notes(reader.notes)
        return texts

    def read(self, path: Paths, *, require_labels: bool = False) -> "Table":
        """Read a whole file, and print what was guessed or left out."""
        from fastncd.io.tables import read_table

        table = read_table(path, require_labels=require_labels, **self.keywords())
        show_notes(table.notes)
        return table

    def training(self, path: Paths) -> "Table":
        """Read a file to learn from, and refuse labels from which nothing can be learned."""
        table = self.read(path, require_labels=True)
        labels = table.labels or []
        several = isinstance(labels[0], list)
        counts = Counter(chain.from_iterable(labels) if several else labels)
        if self.exact_labels:
            return table
        if len(counts) == 1 and all(labels):
            raise ValueError(
                f"every text from row {table.rows[0]} on has the label {next(iter(counts))!r:.80}, "
                "and a model needs two classes. Choose another column with `label_column`, or "
                "pass `exact_labels=True` if one class is meant"
            )
        if len(counts) > max(0.9 * len(labels), 10) and not several:
            note(
                f"Note: {len(labels):,} rows have {len(counts):,} classes. If the labels are not "
                "meant to be nearly all different, choose another column with --label-column."
            )
        return table

    def labelled(
        self,
        path: Paths,
        classes: Iterable[Any],
        *,
        several: bool = False,
        unlabelled: bool = False,
        max_rows: int | None = None,
    ) -> tuple[list[int], list[str], list[Any]]:
        """The rows, texts and labels of a test file. A label is spelled as its class is.

        With `several`, each row has a list of labels, which may be empty. Otherwise a row with no
        label is left out, unless `unlabelled`. A file with more than `max_rows` rows is refused.
        """
        from fastncd.io.tables.table import collect, match_labels

        classes = list(dict.fromkeys(classes))
        skip = not unlabelled and (self.skip_unlabelled or not several)
        with self.open(path, classes=classes) as reader:
            table = collect(reader, skip, max_rows)
            if not (table and (table.labels or unlabelled)):
                raise ValueError(reader.why_no_labels())
            labels = match_labels(reader, table, classes, several, self.exact_labels)
        show_notes(table.notes)
        return table.rows, table.texts, labels
