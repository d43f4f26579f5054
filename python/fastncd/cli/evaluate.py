"""``fastncd evaluate``: score a saved model, and find a confidence to trust."""

from pathlib import Path
from typing import Annotated

from fastncd.cli.inputs import InputFlags
from fastncd.cli.options import Jobs, Model, SearchFlags, load_model
from fastncd.cli.parsing import Argument, Option
from fastncd.cli.reports import AsJson, ReportFile, check_report, show_and_report
from fastncd.cli.terminal import progress_bar


def command(
    model: Model,
    test: Annotated[
        Path, Argument(metavar="TEST", help="Labelled texts that the model was not fitted on.")
    ],
    search: SearchFlags,
    reading: InputFlags,
    precision: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Also find the lowest confidence at which this share of the answers is right, "
            "with 95% certainty.",
        ),
    ] = None,
    json: AsJson = False,
    report: ReportFile = None,
    n_jobs: Jobs = None,
) -> None:
    """Score a saved model on labelled texts.

    Shows the accuracy with its interval, each class's precision, recall and F1, the commonest
    confusions, and the calibration. A label that the model lacks marks a text to be declined.
    """
    from fastncd.batch.predictor import Predictor
    from fastncd.evaluation import MAX_ROWS, check_precision, evaluate

    check_precision(precision)
    check_report(report, model, test)
    fitted = load_model(model, n_jobs, search).model
    rows, texts, labels = reading.labelled(test, Predictor(fitted).classes, max_rows=MAX_ROWS)
    with progress_bar("Evaluating") as update:
        result = evaluate(
            fitted, texts, labels, precision=precision, row_numbers=rows, progress=update
        )
    text = result.to_json() if json else str(result)
    if not json and result.min_confidence is not None:
        text += f"\nTo use it, give predict the option --min-confidence {result.min_confidence}"
    title = f"{model.absolute().name} on {test.absolute().name}"
    show_and_report(text, report, lambda: result.to_html(title))
