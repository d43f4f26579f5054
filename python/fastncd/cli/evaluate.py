"""``fastncd evaluate``: score a saved model, and find a confidence to trust."""

from pathlib import Path

from fastncd.cli.inputs import InputFlags, check_one_stdin
from fastncd.cli.options import JOBS, MODEL, SearchFlags, load_model
from fastncd.cli.parsing import argument, option
from fastncd.cli.reports import AS_JSON, REPORT_FILE, check_report, show_and_report
from fastncd.cli.terminal import progress_bar


def command(
    *,
    model: Path = MODEL,
    test: Path = argument("TEST", "Labelled texts that the model was not fitted on."),
    search: SearchFlags,
    reading: InputFlags,
    precision: float | None = option(
        "P",
        "Also find the lowest confidence at which this share of the answers is right, "
        "with 95% certainty.",
    ),
    label: str | None = option("NAME", "Promise P for this class, not for all pooled.", "--class"),
    top: int | None = option("N", "Also score each text's N likeliest labels."),
    train: Path | None = option("FILE", "The training file, to leave its rows out."),
    json: bool = AS_JSON,
    report: Path | None = REPORT_FILE,
    n_jobs: int | None = JOBS,
) -> None:
    """Score a saved model on labelled texts.

    Shows the accuracy or micro F1, each class's scores, the commonest confusions and the
    calibration. A label that the model lacks marks a text to be declined.
    """
    from fastncd._base.pipelines import is_multilabel
    from fastncd.evaluation import MAX_ROWS, check_options, evaluate
    from fastncd.io.tables import class_finder
    from fastncd.scoring.confidence import check_classifier

    check_options(precision, label, top)
    check_one_stdin(test, train)
    check_report(report, model, test, train)
    check_classifier(fitted := load_model(model, n_jobs, search).model)
    classes, several = fitted.classes_.tolist(), is_multilabel(fitted)
    rows, texts, labels = reading.labelled(test, classes, several=several, max_rows=MAX_ROWS)
    named = None if label is None else class_finder(classes)(label)
    seen = None if train is None else reading.texts(train)
    with progress_bar("Evaluating") as update:
        result = evaluate(
            fitted,
            texts,
            labels,
            precision=precision,
            label=label if named is None else named,
            top=top,
            train=seen,
            row_numbers=rows,
            progress=update,
        )
    text = result.to_json() if json else str(result)
    if not json and result.min_confidence is not None:
        text += "\n--class NAME promises one class's precision." * (label is None)
        text += "\n--train FILE leaves the training rows out." * (result.n_training_rows is None)
        text += f"\nTo use the threshold, give predict --min-confidence {result.min_confidence}"
    title = f"{model.absolute().name} on {test.absolute().name}"
    show_and_report(text, report, lambda: result.to_html(title))
