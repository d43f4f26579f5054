"""An evaluation in sentences and tables, for the terminal, notebooks and the report alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fastncd._base.display import Cells, aligned, counted, excerpt, listed, wrapped
from fastncd._base.printable import safe
from fastncd.evaluation.threshold import rows_needed

if TYPE_CHECKING:
    from fastncd.evaluation.result import ClassScore, Evaluation, Threshold

_CLASSES_PRINTED = 100
_CONFUSIONS_PRINTED = 10
_LABEL_LENGTH = 50


def as_text(result: Evaluation) -> str:
    """The whole evaluation as plain text. It ends with the findings, which stay on the screen."""
    classes = weakest(result)
    parts = [aligned(class_table(classes))]
    if len(classes) < len(result.classes):
        parts[0] = f"The {len(classes)} weakest of {len(result.classes):,} classes:\n{parts[0]}"
    wrong = [cell for cell in result.confusions if cell.label != cell.prediction]
    if shown := wrong[:_CONFUSIONS_PRINTED]:
        cells = [[f"{_name(c.label)} -> {_name(c.prediction)}", f"{c.count:,}"] for c in shown]
        parts.append(aligned([["commonest confusions (label -> prediction)", "rows"], *cells]))
    return "\n\n".join([*parts, aligned(calibration_table(result)), wrapped(findings(result))])


def findings(result: Evaluation) -> list[str]:
    """The sentences that sum an evaluation up."""
    low, high = result.interval
    lines = [
        f"Accuracy: {result.accuracy:.4f} (95% interval {low:.4f} to {high:.4f}) on "
        f"{counted(result.n_texts, 'text')}.",
        f"Macro F1: {result.macro_f1:.4f}. Calibration error: {result.calibration_error:.4f}.",
    ]
    if result.effective_size < 0.9 * result.n_texts:
        lines.append(
            "Duplicates are not separate evidence, so these rows count as "
            f"{result.effective_size:,.0f} for intervals and thresholds."
        )
    if result.n_unknown:
        lines.append(
            f"Rows with a label that the model lacks: {result.n_unknown:,} "
            f"({listed(result.unknown_labels)}). Any answer to them counts as wrong."
        )
    return lines + ([_promise(result, result.threshold)] if result.threshold else [])


def _promise(result: Evaluation, threshold: Threshold) -> str:
    wanted = f"precision of {threshold.precision:g}"
    if threshold.min_confidence is not None:
        line = (
            f"A {wanted} holds with 95% certainty from a confidence of {threshold.min_confidence}. "
            f"That covers {threshold.coverage:.1%} of the texts, and "
            f"{threshold.observed_precision:.1%} of those are right here."
        )
        if result.n_unknown:
            line += f" It lets through {threshold.unknown_accepted:,} with an unknown label."
        return line
    needed = rows_needed(threshold.precision)
    reached = [point for point in result.curve if point.precision > threshold.precision]
    if result.effective_size < needed:
        return (
            f"The rows are too few to prove a {wanted}: that takes at least {needed:,} different "
            "texts without a mistake, and several times as many in practice."
        )
    if reached:
        return (
            f"The rows are too few to prove a {wanted} at any confidence, although the most "
            f"confident {reached[-1].coverage:.1%} reach it here. Label more texts, or ask for "
            "a lower precision."
        )
    return f"The model does not reach a {wanted} on these rows at any confidence."


def weakest(result: Evaluation) -> list[ClassScore]:
    """All the classes, or those with the lowest F1 if they are too many to print."""
    if len(result.classes) <= _CLASSES_PRINTED:
        return result.classes
    return sorted(result.classes, key=lambda score: (score.f1, -score.support))[:_CLASSES_PRINTED]


def class_table(classes: Sequence[ClassScore]) -> Cells:
    """A header, then one row for each class."""
    return [
        ["class", "precision", "recall", "F1", "rows"],
        *(
            [_name(c.label), *(f"{x:.3f}" for x in (c.precision, c.recall, c.f1)), f"{c.support:,}"]
            for c in classes
        ),
    ]


def calibration_table(result: Evaluation) -> Cells:
    """A header, then one row for each bin of confidence."""
    return [
        ["confidence", "rows", "mean", "accuracy"],
        *(
            [f"{b.low} to {b.high}", f"{b.count:,}", f"{b.confidence:.3f}", f"{b.accuracy:.3f}"]
            for b in result.calibration
        ),
    ]


def _name(label: object) -> str:
    return safe(excerpt(str(label), _LABEL_LENGTH))
