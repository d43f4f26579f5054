"""A whole table through a predictor, into a file or a stream."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from fastncd._base.atomic import PathLike
from fastncd._native import __version__
from fastncd.batch.checkpoint import Checkpoint, checkpoint
from fastncd.batch.pacing import Pacer, work
from fastncd.batch.predictor import Answer, Predictor
from fastncd.io.tables import Reader, Record, class_finder
from fastncd.io.tables.writers import Writer, make_writer

Batch = list[Record]
#: Predicts batches, in order. A cluster is another way to do this.
Runner = Callable[[Predictor, Iterable[Batch]], Iterator[tuple[Batch, Answer]]]


@dataclass
class Summary:
    """The counts of a run, including the rows that an earlier, broken run had done."""

    rows: int = 0
    empty: int = 0
    #: Rows with both a text and a label; those predicted right; those of no known class.
    labelled: int = 0
    right: int = 0
    unknown: int = 0
    #: Rows that were already done when this run began.
    resumed: int = 0
    work: int = 0
    total_work: int = 0


def run_here(predictor: Predictor, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Answer]]:
    """Predict each batch in this process."""
    for batch in batches:
        yield batch, predictor([record.text for record in batch])


def predict_table(
    predictor: Predictor,
    reader: Reader,
    output: PathLike | Callable[[bytes], object],
    format: str,
    *,
    model_id: str,
    runner: Runner = run_here,
    progress: Callable[[Summary], object] = lambda summary: None,
) -> Summary:
    """Write one row of output for each row of `reader`.

    `output` is a file, or a function that takes the bytes as they come. A file is carried on from
    where a broken run stopped, provided that `model_id`, the input and the options are the same.
    """
    writer = make_writer(format, _schema(predictor, reader))
    held: AbstractContextManager[Checkpoint | None] = nullcontext()
    if not callable(output):
        job = (__version__, model_id, reader.fingerprint(), format, writer.schema)
        held = checkpoint(output, hashlib.sha256(ascii(job).encode()).hexdigest())

    with held as partial:

        def write(data: bytes, last: bool = False) -> None:
            if partial is not None:
                partial.append(data, asdict(summary), last)
            elif callable(output):
                output(data)

        if partial is not None and partial.saved is not None:
            summary = Summary(**partial.saved)
            summary.resumed = summary.rows
        else:
            # Reading to the end first finds a bad row now, not after hours of predicting.
            summary = Summary(total_work=sum(work(record.text) for record in reader))
            write(writer.start())
        progress(replace(summary))

        pacer, count = Pacer(len(predictor.classes)), _counter(predictor.classes, summary)
        for batch, answer in runner(predictor, pacer.batches(islice(reader, summary.rows, None))):
            pacer.observe(batch, answer.seconds)
            count(batch, answer.columns[0])
            write(_encode(writer, batch, answer))
            progress(replace(summary))
        if summary.work != summary.total_work:
            raise ValueError(f"{reader.name} changed while it was being read")
        write(b"", last=True)
        if partial is not None:
            partial.finish(writer.finish)
    return summary


def _schema(predictor: Predictor, reader: Reader) -> dict[str, Any]:
    schema: dict[str, Any] = {"row": "int", **predictor.schema}
    for name, kind in reader.kept_schema:
        while name in schema:
            name = f"input_{name}"
        schema[name] = kind
    return schema


def _encode(writer: Writer, batch: Batch, answer: Answer) -> bytes:
    kept = zip(*(record.kept for record in batch), strict=True)
    return writer.encode([[record.row for record in batch], *answer.columns, *kept])


def _counter(classes: list[Any], summary: Summary) -> Callable[[Batch, list[Any]], None]:
    """A function that adds a batch to `summary`."""
    class_of = class_finder(classes)

    def count(batch: Batch, predictions: list[Any]) -> None:
        summary.rows += len(batch)
        for record, prediction in zip(batch, predictions, strict=True):
            summary.work += work(record.text)
            if not record.text:
                summary.empty += 1
            elif name := record.label:
                truth = class_of(name)
                summary.labelled += 1
                summary.unknown += truth is None
                summary.right += truth == prediction

    return count
