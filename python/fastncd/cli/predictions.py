"""What ``classify`` and ``predict`` share: the columns of a prediction, and the summary."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastncd.cli.options import index_advice
from fastncd.cli.output import JobOutputFlags, skipped_rows
from fastncd.cli.parsing import option, switch

if TYPE_CHECKING:
    from fastncd.batch.predictor import Predictor
    from fastncd.batch.task import Summary
    from fastncd.io.tables import Reader


@dataclass(frozen=True)
class PredictionFlags:
    """What to write for each text."""

    top: int | None = option(
        "N",
        "Write the N likeliest classes: as prediction_2, confidence_2 and so on, or, with "
        "several labels a text, as the prediction.",
    )
    min_confidence: float = option(
        "P",
        "Predict no class whose confidence is below P. The command evaluate finds the P "
        "for a precision.  [default: answer every text]",
        default=0.0,
    )
    neighbors: bool = switch("Add the rows and distances of the k nearest texts.")

    def predictor(self, model: Any, training_rows: Any) -> "Predictor":
        """`model` with these options, which are checked against it."""
        from fastncd.batch.predictor import Predictor

        return Predictor(model, self.neighbors, training_rows, self.top, self.min_confidence)


def write_predictions(
    predictor: "Predictor",
    reader: "Reader",
    output: JobOutputFlags,
    *,
    model_id: str,
    training_texts: Iterable[str] = (),
    **how: Any,
) -> None:
    """Predict every row of `reader`, then print the summary. `how` goes to `output.write`."""
    from fastncd._base.pipelines import final_step
    from fastncd.batch.predicting import PredictTask

    advice = None
    if predictor.votes:
        advice = index_advice(final_step(predictor.model).corpus_.options)
    summary = output.write(
        PredictTask(predictor, reader.has_labels, training_texts),
        reader,
        task_id=f"{model_id} {predictor.min_confidence} {predictor.top}",
        description="Predicting",
        advice=advice,
        **how,
    )
    show_summary(summary, predictor, output)


def show_summary(summary: "Summary", predictor: "Predictor", output: JobOutputFlags) -> None:
    """Print how many rows were predicted, and how well if they had labels."""
    predicted = summary.rows - summary.empty - summary.bad - summary.declined
    details = [*skipped_rows(summary), *_details(summary, predictor)]
    output.summarize(f"Predicted {predicted:,} of {summary.rows:,} rows", details)


def _details(summary: "Summary", predictor: "Predictor") -> Iterator[str]:
    from fastncd.batch.predicting import MAX_UNKNOWN_LABELS
    from fastncd.reporting.wording import listed

    def score(right: int, scored: int) -> str:
        counts = "" if predictor.several else f" ({right:,} of {scored:,} right)"
        return f"{right / scored:.4f}{counts}"

    least = predictor.min_confidence
    name = "Micro F1" if predictor.several else "Precision" if least else "Accuracy"
    if summary.empty:
        yield f"Rows with no text, left with an empty prediction: {summary.empty:,}."
    if predictor.several and summary.declined:
        yield f"Rows that no label applies to: {summary.declined:,}."
    elif least and not predictor.several:
        yield f"Rows with a confidence below {least}, left empty: {summary.declined:,}."
    if summary.labelled:
        yield f"{name}: {score(summary.right, summary.scored)}."
    if summary.unknown:
        at_least = ", at least" * (len(summary.unknown_labels) == MAX_UNKNOWN_LABELS)
        wrong = ", so any prediction is wrong" * (not predictor.several)
        yield (
            f"Rows with a label that is not a training class{wrong}: "
            f"{summary.unknown:,} ({listed(summary.unknown_labels)}{at_least})."
        )
    if summary.labelled and summary.leaked:
        yield f"Scored rows that are also in the training file: {summary.leaked:,}."
        if fresh := summary.scored - summary.leaked_scored:
            yield f"{name} without them: {score(summary.right - summary.leaked_right, fresh)}."
        else:
            yield "That is all of them, so this score says nothing about new texts."
