"""``fastncd predict``: label a file with a saved model."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastncd.cli.options import Jobs, Reading, Search
from fastncd.cli.running import Input, Output
from fastncd.cli.terminal import note, progress_bar


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")],
    source: Input,
    output: Output,
    search: Search,
    reading: Reading,
    n_jobs: Jobs = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Predict on the Dask cluster that has this scheduler."),
    ] = None,
) -> None:
    """Label each row of INPUT with a saved model.

    INPUT may be larger than memory. After an interruption, the same command carries on where it
    stopped. --search and --candidates replace the model's own settings.
    """
    from fastncd._base.arguments import thread_count
    from fastncd.batch import Predictor
    from fastncd.batch.job import Runner, run_here
    from fastncd.io.model_file import read_model

    # The threads that suited fitting say nothing about this machine.
    threads = -1 if n_jobs is None else n_jobs
    thread_count(threads)
    changes = search.given()
    with ExitStack() as stack:
        with progress_bar("Loading the model"):
            saved = read_model(model, n_jobs=threads, **changes)
        search.check(saved.model)
        predictor = Predictor(saved.model, output.neighbors, saved.training_rows)
        reader = stack.enter_context(output.open(source, reading, model))
        runner: Runner = run_here
        if scheduler is not None:
            from fastncd.cluster import connect

            # Dask logs a traceback for a lost connection, which is reported in one line.
            logging.disable(logging.ERROR)
            stack.callback(logging.disable, logging.NOTSET)
            runner, workers = stack.enter_context(connect(scheduler))
            if not workers:
                note("The cluster has no workers yet. Waiting for one.")
        output.write(predictor, reader, f"{saved.fingerprint} {changes}", runner=runner)
