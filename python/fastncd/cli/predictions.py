"""What ``classify`` and ``predict`` share: the columns of a prediction, and the summary."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastncd.cli.options import index_advice
from fastncd.cli.output import JobOutputFlags
from fastncd.cli.parsing import Option

if TYPE_CHECKING:
    from fastncd.batch.predictor import Predictor
    from fastncd.batch.task import Summary
    from fastncd.io.tables import Reader


@dataclass(frozen=True)
class PredictionFlags:
    """What to write for each text."""

    top: Annotated[
        int,
        Option(
            metavar="N",
            help="Write the N likeliest classes: prediction_2, confidence_2 and so on.",
        ),
    ] = 1
    min_confidence: Annotated[
        float,
        Option(
            metavar="P",
            help="Leave the prediction empty if its confidence is below P. The command evaluate "
            "finds the P for a precision.  [default: answer every text]",
        ),
    ] = 0.0
    neighbors: Annotated[
        bool, Option("--neighbors", help="Add the rows and distances of the k nearest texts.")
    ] = False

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
    scheduler: str | None = None,
) -> None:
    """Predict every row of `reader`, then print the summary."""
    from fastncd._base.pipelines import final_step
    from fastncd.batch.predicting import PredictTask

    advice = None
    if predictor.votes:
        advice = index_advice(final_step(predictor.model).corpus_.options)
    summary = output.write(
        PredictTask(predictor, training_texts if reader.has_labels else ()),
        reader,
        task_id=f"{model_id} {predictor.min_confidence}",
        description="Predicting",
        advice=advice,
        scheduler=scheduler,
    )
    show_summary(summary, predictor, output)


def show_summary(summary: "Summary", predictor: "Predictor", output: JobOutputFlags) -> None:
    """Print how many rows were predicted, and how well if they had labels."""
    predicted = summary.rows - summary.empty - summary.declined
    details = list(_details(summary, predictor.min_confidence))
    output.summarize(f"Predicted {predicted:,} of {summary.rows:,} rows", details)


def _details(summary: "Summary", min_confidence: float) -> Iterator[str]:
    from fastncd._base.display import listed

    if summary.empty:
        yield f"Rows with no text, left with an empty prediction: {summary.empty:,}."
    if min_confidence:
        yield f"Rows with a confidence below {min_confidence}, left empty: {summary.declined:,}."
    name = "Precision" if min_confidence else "Accuracy"
    if summary.scored:
        yield f"{name}: {_share(summary.right, summary.scored)}."
    if summary.unknown:
        yield (
            f"Rows whose label is not a training class, so any prediction is wrong: "
            f"{summary.unknown:,} ({listed(summary.unknown_labels)})."
        )
    if summary.leaked:
        yield (
            "Scored rows that are also in the training file, apart from case, spacing or "
            f"punctuation: {summary.leaked:,}."
        )
        if fresh := summary.scored - summary.leaked:
            yield f"{name} without them: {_share(summary.right - summary.leaked_right, fresh)}."
        else:
            yield "That is all of them, so this score says nothing about new texts."


def _share(right: int, scored: int) -> str:
    return f"{right / scored:.4f} ({right:,} of {scored:,} right)"
