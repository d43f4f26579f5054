"""Running a task over every row of a table, and writing its output to a file or a stream."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from fastncd._base.atomic import PathLike
from fastncd._base.texts import Text, text_bytes
from fastncd._native import __version__
from fastncd.batch.pacing import Pacer, work
from fastncd.batch.task import Runner, Schema, Summary, Task, run_here
from fastncd.io.tables import Batch, Reader
from fastncd.io.tables.writers import Writer, make_writer

#: A function that is given the output's bytes as they are produced.
Sink = Callable[[bytes], object]


def run_job(
    task: Task,
    reader: Reader,
    output: PathLike | Sink,
    format: str,
    *,
    task_id: str,
    runner: Runner = run_here,
    progress: Callable[[Summary], object] = lambda summary: None,
) -> Summary:
    """Write the task's output for every row of `reader`.

    A file is resumed from where an interrupted run stopped, provided that `task_id`, the input and
    the output's columns are the same.
    """
    # A row number alone does not tell a reader which file or sequence is meant.
    names = [("name", "text")] if reader.has_names else []
    writer = job_writer(task, format, reader.kept_schema or names)

    def run(summary: Summary, write: Sink, fresh: bool = True) -> None:
        if fresh:
            # Reading to the end first finds a bad row now, and not after hours of work.
            summary.total_work = sum(work(batch.texts) for batch in reader.batches())
            write(writer.start())
        progress(summary)
        for data in encoded_rows(task, reader.batches(summary.rows), writer, summary, runner):
            write(data)
            progress(summary)
        if summary.work != summary.total_work:
            raise ValueError(f"{reader.name} changed while it was being read")

    if callable(output):
        summary = Summary()
        run(summary, output)
        return summary

    from fastncd.batch.checkpoint import checkpoint

    job = (task_id, reader.fingerprint(), format, writer.schema)
    with checkpoint(output, digest_texts((), job)) as partial:
        summary = Summary(**partial.saved or {})
        summary.resumed = summary.rows
        run(summary, lambda data: partial.append(data, vars(summary)), partial.saved is None)
        partial.append(b"", vars(summary), last=True)
        partial.finish(writer.finish)
    return summary


def job_writer(task: Task, format: str, kept: Iterable[tuple[str, Any]]) -> Writer:
    """The writer of ``row``, the task's columns, and the `kept` columns of the input."""
    schema: Schema = {"row": "int", **task.schema}
    for name, kind in kept:
        while name in schema:
            name = f"input_{name}"
        schema[name] = kind
    return make_writer(format, schema)


def encoded_rows(
    task: Task, blocks: Iterable[Batch], writer: Writer, summary: Summary, runner: Runner = run_here
) -> Iterator[bytes]:
    """Yield the output batch by batch. Each batch is added to `summary` before it is yielded."""
    pacer = Pacer(task.max_rows)
    for batch, answer in runner(task.worker, pacer.batches(blocks)):
        pacer.observe(batch, answer.seconds)
        summary.rows += len(batch)
        summary.empty += batch.texts.count("")
        summary.work += work(batch.texts)
        task.score(batch, answer, summary)
        positions, columns = task.output(batch, answer)
        inputs: list[Sequence[Any]] = [batch.rows, *batch.kept]
        if batch.names is not None and not batch.kept:
            inputs.append(batch.names)
        if positions is not None:
            inputs = [[column[position] for position in positions] for column in inputs]
        yield writer.encode([inputs[0], *columns, *inputs[1:]])


def digest_texts(texts: Iterable[Text], settings: object) -> str:
    """A digest of texts and of the plain values that go with them, for use as a `task_id`."""
    digest = hashlib.sha256(ascii((__version__, settings)).encode())
    for data in map(text_bytes, texts):
        digest.update(b"%d %b" % (len(data), data))
    return digest.hexdigest()
