"""``fastncd predict``: label a file or a live stream with a saved model."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd._base.atomic import is_stream
from fastncd.cli.inputs import INPUTS, STANDARD_STREAM, InputFlags, show_notes
from fastncd.cli.options import JOBS, MODEL, SearchFlags, load_model
from fastncd.cli.output import SCHEDULER, SKIP_BAD_ROWS, JobOutputFlags
from fastncd.cli.parsing import switch
from fastncd.cli.predictions import PredictionFlags, show_summary, write_predictions

if TYPE_CHECKING:
    from fastncd.batch.predictor import Predictor


def command(
    *,
    model: Path = MODEL,
    sources: list[Path] = INPUTS,
    output: JobOutputFlags,
    predictions: PredictionFlags,
    reading: InputFlags,
    search: SearchFlags,
    lines: bool = switch(
        "Each line is one whole text. From a pipe, each is answered as soon as it comes."
    ),
    skip_bad_rows: bool = SKIP_BAD_ROWS,
    n_jobs: int | None = JOBS,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Label each row of INPUT with a saved model.

    INPUT may be larger than memory. After an interruption, the same command resumes where it
    stopped. --search and --candidates replace the model's own settings.
    """
    output.check(*sources, model)
    if lines and (reading.text_column or reading.label_column or reading.sheet):
        raise ValueError("--lines takes each line as one text, so it has no columns or sheets")
    saved = load_model(model, n_jobs, search)
    predictor = predictions.predictor(saved.model, saved.training_rows)
    if lines and len(sources) == 1 and is_stream(sources[0]) and is_stream(output.output):
        if scheduler is not None:
            raise ValueError("--lines answers a pipe in this process, so it takes no --scheduler")
        _serve(predictor, sources[0], reading.encoding, output)
        return
    if predictor.several and not any("|" in str(label) for label in predictor.classes):
        # Labels to score against are read as the predictions are written.
        reading = replace(reading, label_separator=reading.label_separator or "|")
    how: dict[str, Any] = {"keep": output.kept, "lines": lines, "skip_bad_rows": skip_bad_rows}
    with reading.open(sources, classes=predictor.classes, **how) as reader:
        write_predictions(
            predictor,
            reader,
            output,
            model_id=f"{saved.fingerprint} {search.given()}",
            scheduler=scheduler,
            read_ahead=n_jobs != 1,
        )


def _serve(
    predictor: "Predictor", source: Path, encoding: str | None, output: JobOutputFlags
) -> None:
    """Answer each line of a pipe as it comes, until the pipe closes."""
    from fastncd.batch.job import Job
    from fastncd.batch.layout import table_layout
    from fastncd.batch.predicting import PredictTask
    from fastncd.batch.task import Summary
    from fastncd.io.tables import line_batches

    if output.keep not in (None, ["text"]):
        raise ValueError("with --lines, the only column to --keep is text")
    task, summary = PredictTask(predictor), Summary()
    layout = table_layout(output.chosen_format, task.schema, [("text", "text")] * bool(output.kept))
    with ExitStack() as stack:
        own = source != STANDARD_STREAM
        pipe = stack.enter_context(source.open("rb")) if own else sys.stdin.buffer
        write = stack.enter_context(output.stream())
        batches = line_batches(pipe.read1, encoding)  # type: ignore[union-attr]
        if output.kept:
            batches = (replace(batch, kept=[batch.texts]) for batch in batches)
        write(layout.writer.start())
        for data in Job(task, layout).encoded(batches, summary):
            write(data)
            # The notes are few, because a caller that never reads them would block on a full pipe.
            show_notes(summary.notes)
            summary.notes.clear()
    show_summary(summary, predictor, output)
