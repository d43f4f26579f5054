"""Running a job over an input: where its rows go, where it runs, and its progress bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastncd._base.atomic import check_output, is_stream
from fastncd._base.printable import safe
from fastncd.cli.inputs import STANDARD_STREAM, check_one_stdin, show_notes
from fastncd.cli.parsing import Option
from fastncd.cli.terminal import note, progress_bar, say, warn_if_slow

if TYPE_CHECKING:
    from fastncd.batch.task import Runner, Summary, Task
    from fastncd.io.tables import Reader

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler.")
]


@dataclass(frozen=True)
class OutputFlags:
    """Where a table is written, and in which format."""

    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .csv, .tsv, .jsonl or .parquet file.  [default: standard output]",
        ),
    ] = STANDARD_STREAM
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="csv, tsv, jsonl or parquet.  [default: by extension, or csv]"),
    ] = None

    @property
    def chosen_format(self) -> str:
        """The format that ``--format`` or the file's extension asks for."""
        from fastncd.io.tables.writers import output_format

        return output_format(self.output, self.format)

    def check(self, *inputs: Path | None) -> None:
        """Refuse an output that cannot be written, before anything slow is done."""
        check_one_stdin(*inputs)
        check_output(self.output, *inputs)
        self.chosen_format  # noqa: B018 (raises for an unknown format)

    def write_table(self, schema: dict[str, Any], columns: Sequence[Sequence[Any]]) -> None:
        """Write a table that is in memory."""
        from fastncd.io.tables.writers import make_writer, write_table

        if not is_stream(self.output):
            write_table(self.output, self.chosen_format, schema, columns)
            return
        writer = make_writer(self.chosen_format, schema)
        with self.stream() as write:
            write(writer.start() + writer.encode(columns))

    @contextmanager
    def stream(self) -> Iterator[Callable[[bytes], object]]:
        """Yield a function that writes to standard output or a pipe, and flushes at once."""
        with ExitStack() as stack:
            own = self.output != STANDARD_STREAM
            file = stack.enter_context(self.output.open("ab")) if own else sys.stdout.buffer
            screen = file.isatty()

            def write(data: bytes) -> None:
                file.write(safe(data.decode(), keep="\t\n").encode() if screen else data)
                file.flush()

            yield write

    def summarize(self, done: str, details: Sequence[str] = ()) -> None:
        """Print what was `done`, on standard error if the rows went to standard output."""
        streamed = is_stream(self.output)
        first = f"{done}." if streamed else f"{done} into {safe(self.output)}."
        say("\n".join([first, *details]), stderr=streamed)


@dataclass(frozen=True)
class JobOutputFlags(OutputFlags):
    """Where the rows of a job go, and which columns of the input go with them."""

    keep: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column of the input to copy to the output. Repeatable."),
    ] = None

    def write(
        self,
        task: "Task",
        reader: "Reader",
        *,
        task_id: str,
        description: str,
        advice: str | None = None,
        scheduler: str | None = None,
    ) -> "Summary":
        """Run `task` over `reader` behind a progress bar. `advice` is given if the run is slow."""
        from fastncd.batch.job import run_job

        with ExitStack() as stack:
            runner = stack.enter_context(_runner(scheduler))
            stream = stack.enter_context(self.stream()) if is_stream(self.output) else None
            # Rows and a bar on one screen would overwrite each other.
            hidden = stream is not None and sys.stdout.isatty()
            bar = stack.enter_context(progress_bar(description, hidden=hidden))
            update = warn_if_slow(bar, advice)
            begun = False

            def progress(summary: "Summary") -> None:
                nonlocal begun
                if not begun:
                    show_notes(reader.notes)
                    if summary.resumed:
                        note(f"Resuming after row {summary.resumed:,}.")
                begun = True
                update(summary.work, summary.total_work)

            how: dict[str, Any] = {"task_id": task_id, "runner": runner, "progress": progress}
            try:
                return run_job(task, reader, stream or self.output, self.chosen_format, **how)
            except (KeyboardInterrupt, OSError):
                if begun and stream is None:
                    note(f"{self.output} is not finished. Run the same command again to resume.")
                raise


@contextmanager
def _runner(scheduler: str | None) -> Iterator["Runner"]:
    from fastncd.batch.task import run_here

    if scheduler is None:
        yield run_here
        return

    import logging

    from fastncd.cluster import connect

    # Dask logs a traceback for a lost connection, which the command reports in one line.
    logging.disable(logging.ERROR)
    try:
        with connect(scheduler) as (runner, threads):
            if not threads:
                note("The cluster has no workers yet. Waiting for one.")
            yield runner
    finally:
        logging.disable(logging.NOTSET)
