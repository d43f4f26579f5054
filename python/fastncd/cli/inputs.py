"""The input files of the commands, and the options that say how to read them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from fastncd.cli.flags import as_flags
from fastncd.cli.parsing import Argument, FlagGroup, Option
from fastncd.cli.terminal import note

if TYPE_CHECKING:
    from fastncd.io.tables import Reader, Table

#: The file name that stands for standard input or standard output.
STANDARD_STREAM = Path("-")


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


Train = Annotated[
    Path,
    Argument(
        metavar="TRAIN",
        help="Labelled texts: CSV, TSV, JSON, fastText lines, Parquet, xlsx, a folder with a "
        "sub-folder for each class, or - for standard input.",
    ),
]
Input = Annotated[
    Path,
    Argument(
        metavar="INPUT", help="Texts to classify: a table, a folder, FASTA, one a line, or -."
    ),
]


@dataclass(frozen=True)
class InputFlags(FlagGroup):
    """How to read the input files."""

    text_column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Column of the texts, by name or number from 1. Repeat it to join columns "
            "with a space.  [default: text]",
        ),
    ] = None
    label_column: Annotated[
        str | None,
        Option(metavar="NAME", help="Column of the labels, by name or number.  [default: label]"),
    ] = None
    no_header: Annotated[
        bool, Option("--no-header", help="The first row is data: the label, then the text.")
    ] = False
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="Encoding of the input files.  [default: detected]"),
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="Sheet of a workbook.  [default: the table's]")
    ] = None
    exact_labels: Annotated[
        bool,
        Option("--exact-labels", help="Keep labels apart that differ only as Spam and spam do."),
    ] = False

    def keywords(self) -> dict[str, Any]:
        """These options as `read_table` takes them."""
        options = self.given()
        return {"header": not options.pop("no_header"), **options}

    def open(self, path: Path, **how: Any) -> AbstractContextManager["Reader"]:
        """Open a file that may be larger than memory. `how` is passed on to `open_table`."""
        from fastncd.io.tables import open_table

        layout = {name: value for name, value in self.keywords().items() if name != "exact_labels"}
        return open_table(path, **layout, **how)

    @contextmanager
    def open_any(self, path: Path, keep: Sequence[str] = ()) -> Iterator["Reader"]:
        """As `open`, but a folder that cannot be read as text is read as raw bytes."""
        from fastncd.batch.binary_folder import BinaryFolder

        with self.open(path, keep=keep) as reader:
            if path.is_dir() and not (keep or self.encoding):
                try:
                    deque(reader.batches(), maxlen=0)
                except ValueError:
                    reader = cast("Reader", BinaryFolder(path))
                    note(f"Note: some files in {path} are not text, so all are read as raw bytes.")
            yield reader

    def read(self, path: Path, *, require_labels: bool = False) -> "Table":
        """Read a whole file, and print what was guessed or left out."""
        from fastncd.io.tables import read_table

        table = read_table(path, require_labels=require_labels, **self.keywords())
        show_notes(table.notes)
        return table

    def training(self, path: Path) -> "Table":
        """Read a file in which every text must have a label."""
        return self.read(path, require_labels=True)

    def labelled(
        self,
        path: Path,
        classes: Iterable[Any],
        *,
        unlabelled: bool = False,
        max_rows: int | None = None,
    ) -> tuple[list[int], list[str], list[str]]:
        """The rows, texts and labels of a test file. A label is spelled as its class is.

        A row with no text is left out, and so is one with no label unless `unlabelled`. A file
        with more than `max_rows` such rows is refused.
        """
        from fastncd.io.tables import class_finder

        classes = list(dict.fromkeys(classes))
        class_of = class_finder(classes)
        rows: list[int] = []
        texts: list[str] = []
        labels: list[str] = []
        total = 0
        with self.open(path, classes=classes) as reader:
            if not (reader.has_labels or unlabelled):
                raise ValueError(reader.why_no_labels())
            for batch in reader.batches():
                pairs = zip(batch.texts, batch.labels, strict=True)
                usable = [text and (label or unlabelled) for text, label in pairs]
                rows += compress(batch.rows, usable)
                texts += compress(batch.texts, usable)
                labels += compress(batch.labels, usable)
                total += len(batch)
                if max_rows is not None and len(rows) > max_rows:
                    raise ValueError(
                        f"{reader.name} has over {max_rows:,} labelled rows: use a sample"
                    )
        needed = "a text" if unlabelled else "both a text and a label"
        if not rows:
            raise ValueError(f"{reader.name} has no row with {needed}")
        if left_out := total - len(rows):
            reader.notes.append(f"{reader.name}: rows without {needed}, left out: {left_out:,}")
        show_notes(reader.notes)
        spelled = {
            name: name if (found := class_of(name)) is None else str(found) for name in set(labels)
        }
        return rows, texts, [spelled[name] for name in labels]
