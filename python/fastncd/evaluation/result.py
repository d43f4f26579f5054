"""What `evaluate` returns. Each part becomes a JSON object with the same field names."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from fastncd._base.display import html_table
from fastncd.evaluation import summary
from fastncd.scoring.confusions import Confusion, Label, Mistake


@dataclass(frozen=True)
class ClassScore:
    """The scores of one class. `support` is the number of test rows with its label."""

    label: Label
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class CalibrationBin:
    """The mean confidence and the accuracy of the `count` rows between `low` and `high`."""

    low: float
    high: float
    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class CurvePoint:
    """The share of the test rows at or above a confidence, and the precision among them."""

    confidence: float
    coverage: float
    precision: float


@dataclass(frozen=True)
class ConfidentMistake(Mistake):
    """A `Mistake`, with the confidence that the model had in its prediction."""

    confidence: float


@dataclass(frozen=True)
class Threshold:
    """The answer to ``precision=``.

    Attributes
    ----------
    precision : float
        The precision that was asked for.
    min_confidence : float or None
        The lowest confidence at which that precision holds with 95% certainty. None if the test
        rows prove it at no confidence.
    coverage, observed_precision : float or None
        The share of the test rows at or above `min_confidence`, and the precision among them.
    unknown_accepted : int or None
        How many of those rows have a label that the model lacks.
    """

    precision: float
    min_confidence: float | None = None
    coverage: float | None = None
    observed_precision: float | None = None
    unknown_accepted: int | None = None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Printing it gives the text of ``fastncd evaluate``.

    Attributes
    ----------
    n_texts : int
    effective_size : float
        The effective sample size. It is below `n_texts` if some are duplicates.
    accuracy : float
        A row whose label the model lacks counts as wrong.
    interval : tuple of float
        The 95% Wilson interval of the accuracy.
    macro_f1 : float
    classes : list of ClassScore
        Each class that occurs as a label or as a prediction.
    unknown_labels : list
        The test labels that the model lacks.
    n_unknown : int
        The rows with such a label.
    confusions : list of Confusion
        The cells of the confusion matrix that are not zero, largest first.
    calibration_error : float
        The gap between confidence and accuracy in each of ten equal bins, averaged over the rows.
    calibration : list of CalibrationBin
        The bins that hold a row.
    curve : list of CurvePoint
        Precision against coverage, at up to 200 confidences from the highest down.
    mistakes : list of ConfidentMistake
        The 20 most confident mistakes.
    threshold : Threshold or None
        None unless a precision was asked for.
    """

    n_texts: int
    effective_size: float
    accuracy: float
    interval: tuple[float, float]
    macro_f1: float
    classes: list[ClassScore]
    unknown_labels: list[Label]
    n_unknown: int
    confusions: list[Confusion]
    calibration_error: float
    calibration: list[CalibrationBin]
    curve: list[CurvePoint]
    mistakes: list[ConfidentMistake]
    threshold: Threshold | None

    @property
    def min_confidence(self) -> float | None:
        """The lowest confidence at which the wanted precision holds, if the rows prove one."""
        return self.threshold.min_confidence if self.threshold else None

    @property
    def coverage(self) -> float | None:
        """The share of the test rows at or above `min_confidence`."""
        return self.threshold.coverage if self.threshold else None

    def __str__(self) -> str:
        return summary.as_text(self)

    def __repr__(self) -> str:
        shown = f"accuracy={self.accuracy:.4f}, macro_f1={self.macro_f1:.4f}"
        if self.threshold:
            shown += f", min_confidence={self.min_confidence}"
        return f"<Evaluation of {self.n_texts:,} texts: {shown}>"

    def _repr_html_(self) -> str:
        return html_table(summary.class_table(summary.weakest(self)), summary.findings(self))

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, with those of `threshold` at the top level."""
        values = asdict(self)
        threshold = values.pop("threshold") or {}
        return threshold | values

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self, title: str = "Evaluation of a text classifier") -> str:
        """One self-contained page, to be saved as UTF-8. Needs the ``report`` extra."""
        from fastncd.reporting.page import render_page, require_report_extra

        require_report_extra()
        from fastncd.evaluation import plots

        values = {"title": title, "result": self, "summary": summary, "plots": plots}
        return render_page(__package__, "report.html.jinja", **values)
