"""What ``classify``, ``fit`` and ``predict`` share: fitting, the output, and the summary."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fastncd._base.atomic import check_output, is_stream
from fastncd.cli.options import Reading, show_notes
from fastncd.cli.terminal import note, progress_bar, safe, say, warn_if_slow

if TYPE_CHECKING:
    from fastncd.batch import Predictor, Summary
    from fastncd.io.tables import Reader, Table

Train = Annotated[
    Path,
    Argument(
        metavar="TRAIN",
        help="Labelled texts: CSV, TSV, JSON Lines, Parquet, xlsx, a folder with a sub-folder for "
        "each class, or - for standard input.",
    ),
]
Input = Annotated[
    Path, Argument(metavar="INPUT", help="Texts to classify: a table, a folder, one a line, or -.")
]


@dataclass(frozen=True)
class Output:
    """Where predictions go, and what goes with them."""

    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .csv, .tsv, .jsonl or .parquet file.  [default: standard output]",
            show_default=False,
        ),
    ] = Path("-")
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="csv, tsv, jsonl or parquet.  [default: by extension, or csv]"),
    ] = None
    keep: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column of INPUT to copy to the output. Repeatable."),
    ] = None
    neighbors: Annotated[
        bool, Option("--neighbors", help="Add the rows and distances of the neighbours that voted.")
    ] = False

    @contextmanager
    def open(self, source: Path, reading: Reading, *others: Path | None) -> Iterator["Reader"]:
        """Check the output against all inputs and open `source`, before anything slow is done."""
        from fastncd.io.tables.writers import output_format

        if [source, *others].count(Path("-")) > 1:
            raise ValueError("standard input can stand for one file only")
        check_output(self.output, source, *others)
        output_format(self.output, self.format)
        with reading.open(source, self.keep or ()) as reader:
            yield reader

    def write(self, predictor: "Predictor", reader: "Reader", model_id: str, **how: Any) -> None:
        """Predict every row, then say how it went."""
        from fastncd.batch import predict_table
        from fastncd.io.tables.writers import output_format

        with ExitStack() as stack:
            target = stack.enter_context(_stream(self.output)) if is_stream(self.output) else None
            # Rows and a bar on one screen would overwrite each other.
            shared = target is not None and sys.stdout.isatty()
            update = warn_if_slow(
                stack.enter_context(progress_bar("Predicting", hidden=shared)),
                _advice(predictor.model),
            )
            begun = False

            def progress(summary: "Summary") -> None:
                nonlocal begun
                if not begun:
                    show_notes(reader.notes)
                    if summary.resumed:
                        note(f"Resuming after row {summary.resumed:,}.")
                begun = True
                update(summary.work, summary.total_work)

            try:
                summary = predict_table(
                    predictor,
                    reader,
                    target or self.output,
                    output_format(self.output, self.format),
                    model_id=model_id,
                    progress=progress,
                    **how,
                )
            except (KeyboardInterrupt, OSError):
                if begun and target is None:
                    note(f"{self.output} is not finished. Run the same command again to carry on.")
                raise
        say(_in_words(summary, None if target else self.output), stderr=target is not None)


@contextmanager
def _stream(path: Path) -> Iterator[Callable[[bytes], object]]:
    with ExitStack() as stack:
        file = sys.stdout.buffer if path == Path("-") else stack.enter_context(path.open("ab"))
        screen = file.isatty()

        def write(data: bytes) -> None:
            file.write(safe(data.decode(), keep="\t\n").encode() if screen else data)
            file.flush()

        yield write


def _advice(model: Any) -> str | None:
    from fastncd._base.pipelines import final_step
    from fastncd.distance.options import INDEXABLE
    from fastncd.neighbors.voting import Voter

    final = final_step(model)
    if not isinstance(final, Voter) or final.search != "exact":
        return None
    switch = "" if final.compressor in INDEXABLE else " with --compressor lz77"
    return f"--search index{switch} is far faster, and `fastncd recall` shows what it would miss."


def _in_words(summary: "Summary", path: Path | None) -> str:
    lines = [f"Predicted {summary.rows - summary.empty:,} of {summary.rows:,} rows"]
    lines[0] += f" into {safe(path)}." if path else "."
    if summary.empty:
        lines.append(f"Rows with no text, left with an empty prediction: {summary.empty:,}.")
    if summary.labelled:
        share = summary.right / summary.labelled
        lines.append(f"Accuracy: {share:.4f} ({summary.right:,} of {summary.labelled:,} right).")
    if summary.unknown:
        lines.append(f"Rows whose label is not a training class, so wrong: {summary.unknown:,}.")
    return "\n".join(lines)


def fit(model: Any, table: "Table") -> None:
    """Fit `model` behind a progress bar, and say what was chosen."""
    from fastncd._base.pipelines import final_step
    from fastncd.neighbors.voting import Voter

    with progress_bar("Fitting"):
        model.fit(table.texts, table.labels)
    final = final_step(model)
    k = f", k={final.n_neighbors_}" if isinstance(final, Voter) else ""
    note(f"Fitted on {len(table):,} texts in {len(final.classes_):,} classes{k}.")


def identity(model: Any, table: "Table", *files: Path | None) -> str:
    """A digest of all that decides what `model` predicts once it is fitted on `table`."""
    from fastncd.io.tables.source import digest_files

    # Estimators and paths are left out: their parameters and contents are in.
    options = {
        name: value
        for name, value in model.get_params().items()
        if not name.endswith(("n_jobs", "steps")) and not hasattr(value, "get_params")
    }
    digest = hashlib.sha256(ascii((options, digest_files(filter(None, files)))).encode())
    for row in zip(table.rows, table.labels or (), table.texts, strict=True):
        digest.update(f"{row[0]} {len(row[1])} {len(row[2])} {row[1]}{row[2]}".encode())
    return digest.hexdigest()
