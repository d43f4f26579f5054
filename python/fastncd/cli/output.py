"""Running a job over an input: where its rows go, where it runs, and its progress bar."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd._base.atomic import check_output, is_stream
from fastncd._base.printable import safe
from fastncd.cli.inputs import STANDARD_STREAM, check_one_stdin, show_notes
from fastncd.cli.parsing import option, switch
from fastncd.cli.terminal import note, progress_bar, say, warn_if_slow

if TYPE_CHECKING:
    from fastncd.batch.job import Job
    from fastncd.batch.task import Runner, Summary, TableTask
    from fastncd.io.tables import Reader
    from fastncd.io.tables.writers import Writer

SCHEDULER = option("ADDRESS", "Run on the Dask cluster that has this scheduler.")
SKIP_BAD_ROWS = switch("Count and report malformed records, and go on without their texts.")


@dataclass(frozen=True)
class OutputFlags:
    """Where a table is written, and in which format."""

    output: Path = option(
        "OUT",
        "A .csv, .tsv, .jsonl or .parquet file.  [default: standard output]",
        "--output",
        "-o",
        default=STANDARD_STREAM,
    )
    format: str | None = option(
        "NAME", "csv, tsv, jsonl or parquet.  [default: by extension, or csv]"
    )

    @property
    def chosen_format(self) -> str:
        """The format that ``--format`` or the file's extension asks for."""
        from fastncd.io.tables.writers import output_format

        return output_format(self.output, self.format)

    def check_path(self, *inputs: Path | None) -> None:
        """Refuse an output that cannot be written, before anything slow is done."""
        check_one_stdin(*inputs)
        check_output(self.output, *inputs)

    def check(self, *inputs: Path | None) -> None:
        """As `check_path`, and refuse an unknown format."""
        self.check_path(*inputs)
        self.chosen_format  # noqa: B018

    def write_table(self, schema: dict[str, Any], columns: Sequence[Sequence[Any]]) -> None:
        """Write a table that is in memory."""
        from fastncd.io.tables.writers import make_writer

        writer = make_writer(self.chosen_format, schema)
        self.write_chunks(writer, [writer.start(), writer.encode(columns)])

    def write_chunks(self, writer: "Writer", chunks: Iterable[bytes]) -> None:
        """Write what `writer` encoded. A file keeps its old contents if that fails."""
        from fastncd.batch.checkpoint import checkpoint

        if is_stream(self.output):
            with self.stream() as write:
                for chunk in chunks:
                    write(chunk)
            return
        with checkpoint(self.output, "") as partial:
            for chunk in chunks:
                partial.append(chunk, {})
            partial.finish(writer.finish)

    @contextmanager
    def _staged(self) -> Iterator[Path]:
        """Yield the path of a temporary file, which is then copied to the stream."""
        with tempfile.TemporaryDirectory(prefix="fastncd-") as folder:
            yield (path := Path(folder, "output"))
            with path.open("rb") as file, self.stream() as write:
                while lines := file.readlines(1 << 20):
                    write(b"".join(lines))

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

    def run(
        self,
        job: "Job",
        reader: "Reader",
        task_id: str,
        description: str,
        *,
        advice: str | None = None,
        scheduler: str | None = None,
        staged: bool = False,
    ) -> "Summary":
        """Run `job` over `reader` behind a progress bar. `advice` is given if the run is slow.

        A `staged` job has no output before its end, so it cannot write straight to a stream.
        """
        with ExitStack() as stack:
            if scheduler is not None:
                job = replace(job, runner=stack.enter_context(_cluster(scheduler)))
            target: Any = self.output
            if streamed := is_stream(self.output):
                target = stack.enter_context(self._staged() if staged else self.stream())
            # Rows and a bar on one screen would overwrite each other.
            hidden = callable(target) and sys.stdout.isatty()
            bar = stack.enter_context(progress_bar(description, hidden=hidden))
            update, shown = warn_if_slow(bar, advice), None
            n_shards = len(reader.shards()) if job.by_shard else 0

            def progress(summary: "Summary") -> None:
                nonlocal shown
                if shown is None:
                    show_notes(shown := [*reader.notes])
                    if summary.resumed:
                        note(f"Resuming after row {summary.resumed:,}.")
                if job.by_shard:
                    update(summary.shard + summary.share, n_shards)
                else:
                    update(summary.work, summary.total_work)

            try:
                summary = job.run(reader, target, task_id, progress)
            except (KeyboardInterrupt, OSError):
                if shown is not None and not streamed:
                    note(f"{self.output} is not finished. Run the same command again to resume.")
                raise
        show_notes([text for text in summary.notes + reader.notes if text not in (shown or ())])
        return summary


@dataclass(frozen=True)
class JobOutputFlags(OutputFlags):
    """Where the rows of a job go, and which columns of the input go with them."""

    keep: list[str] | None = option(
        "NAME", "A column of the input to copy to the output. Repeatable."
    )
    keep_all: bool = switch("Copy every column of the input to the output.")

    @property
    def kept(self) -> Any:
        """The columns to copy, as `open_table` takes them."""
        return self.keep_all or self.keep or ()

    def write(
        self, task: "TableTask", reader: "Reader", *, read_ahead: bool = False, **how: Any
    ) -> "Summary":
        """Write the table of `task` for `reader`. `how` is passed on to `run`."""
        from fastncd.batch.job import Job
        from fastncd.batch.layout import table_layout

        # A row number alone does not tell a reader which file or sequence is meant.
        kept = reader.kept_schema or [("name", "text")] * reader.has_names
        layout = table_layout(self.chosen_format, task.schema, kept)
        return self.run(Job(task, layout, read_ahead=read_ahead), reader, **how)


def skipped_rows(summary: "Summary") -> list[str]:
    """The line of a summary about malformed rows, if there were any."""
    return [f"Rows that could not be read, skipped: {summary.bad:,}."] * bool(summary.bad)


@contextmanager
def _cluster(scheduler: str) -> Iterator["Runner"]:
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
