"""``fastncd predict``: label a file or a live stream with a saved model."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastncd._base.atomic import is_stream
from fastncd.cli.inputs import STANDARD_STREAM, Input, InputFlags
from fastncd.cli.options import Jobs, Model, SearchFlags, load_model
from fastncd.cli.output import JobOutputFlags, Scheduler
from fastncd.cli.parsing import Option
from fastncd.cli.predictions import PredictionFlags, show_summary, write_predictions
from fastncd.cli.terminal import note

if TYPE_CHECKING:
    from fastncd.batch.predictor import Predictor

_UNDECODABLE_LINES_NAMED = 5


def command(
    model: Model,
    source: Input,
    output: JobOutputFlags,
    predictions: PredictionFlags,
    search: SearchFlags,
    reading: InputFlags,
    lines: Annotated[
        bool,
        Option(
            "--lines",
            help="Each line is one whole text. From a pipe, each is answered as soon as it comes.",
        ),
    ] = False,
    n_jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Label each row of INPUT with a saved model.

    INPUT may be larger than memory. After an interruption, the same command resumes where it
    stopped. --search and --candidates replace the model's own settings.
    """
    output.check(source, model)
    if lines and (reading.text_column or reading.label_column or reading.sheet):
        raise ValueError("--lines takes each line as one text, so it has no columns or sheets")
    saved = load_model(model, n_jobs, search)
    predictor = predictions.predictor(saved.model, saved.training_rows)
    if lines and is_stream(source) and is_stream(output.output):
        if scheduler is not None:
            raise ValueError("--lines answers a pipe in this process, so it takes no --scheduler")
        _serve(predictor, source, reading.encoding, output)
        return
    keep = output.keep or ()
    if predictor.several and not any("|" in str(label) for label in predictor.classes):
        # Labels to score against are read as the predictions are written.
        reading = replace(reading, label_separator=reading.label_separator or "|")
    with reading.open(source, keep=keep, classes=predictor.classes, lines=lines) as reader:
        model_id = f"{saved.fingerprint} {search.given()}"
        write_predictions(predictor, reader, output, model_id=model_id, scheduler=scheduler)


def _serve(
    predictor: "Predictor", source: Path, encoding: str | None, output: JobOutputFlags
) -> None:
    """Answer each line of a pipe as it comes, until the pipe closes."""
    from fastncd.batch.job import encoded_rows, job_writer
    from fastncd.batch.lines import line_batches
    from fastncd.batch.predicting import PredictTask
    from fastncd.batch.task import Summary

    if output.keep not in (None, [], ["text"]):
        raise ValueError("with --lines, the only column to --keep is text")
    task, summary = PredictTask(predictor), Summary()
    writer = job_writer(task, output.chosen_format, [("text", "text")] * bool(output.keep))
    named = 0

    def undecodable(row: int) -> None:
        nonlocal named
        # The notes are few, because a caller that never reads them would block on a full pipe.
        if (named := named + 1) <= _UNDECODABLE_LINES_NAMED:
            name = encoding or "UTF-8"
            note(f"Note: line {row:,} is not {name}, so it has no prediction (see --encoding).")

    with ExitStack() as stack:
        own = source != STANDARD_STREAM
        pipe = stack.enter_context(source.open("rb")) if own else sys.stdin.buffer
        write = stack.enter_context(output.stream())
        batches = line_batches(pipe.read1, encoding, undecodable)  # type: ignore[union-attr]
        if output.keep:
            batches = (replace(batch, kept=[batch.texts]) for batch in batches)
        write(writer.start())
        for data in encoded_rows(task, batches, writer, summary):
            write(data)
    show_summary(summary, predictor, output)
