"""What `evaluate` returns, and how it reads in a terminal, a notebook and a report."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from fastncd._base.extras import require
from fastncd.evaluation.records import (
    CalibrationBin,
    ClassScore,
    ConfidentMistake,
    CurvePoint,
    Threshold,
)
from fastncd.reporting import browser
from fastncd.reporting.elements import Chart, Element, Heading, Line, TextTable
from fastncd.reporting.result import Result
from fastncd.reporting.wording import counted, listed
from fastncd.scoring.confusions import Confusion, Label, name_of, show_confusions, show_mistakes

_CLASSES_SHOWN = 100


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """The result of `evaluate`. Printing it gives the text of ``fastncd evaluate``.

    Attributes
    ----------
    n_texts : int
        The rows that were scored.
    several_labels : bool
    n_training_rows : int or None
        The rows that were left out as training texts. None if those texts are not known.
    n_near_training_rows : int or None
        The scored rows that `threshold` does not rest on, being near-copies of training texts.
    effective_size : float
        The effective sample size. It is below `n_texts` if some are duplicates or near-copies.
    accuracy, micro_f1, interval, macro_f1
        As in `Score`. A row whose label the model lacks counts as wrong.
    precision_at, recall_at : dict of int to float
        The share of each row's k likeliest labels that are right, and the share of the test labels
        among them, at 1 and `top`, and with several labels also at 3 and 5. With one label a text,
        ``recall_at[k]`` is the top-k accuracy.
    classes : list of ClassScore
        Each class that occurs as a label or as a prediction.
    unknown_labels : list
        The test labels that the model lacks.
    n_unknown : int
        The rows with such a label.
    confusions : list of Confusion
        With one label a text, the cells of the confusion matrix that are not zero, largest first.
    calibration_error : float
        The gap between confidence and accuracy in ten equal bins, averaged over the answers.
    calibration : list of CalibrationBin
        The bins that hold an answer.
    curve : list of CurvePoint
        Up to 200 confidences from the highest down, for the answers of `label` if it was given.
    mistakes : list of ConfidentMistake
        The 20 most confident wrong answers.
    threshold : Threshold or None
        None unless a precision was asked for.
    """

    n_texts: int
    several_labels: bool
    n_training_rows: int | None
    n_near_training_rows: int | None
    effective_size: float
    accuracy: float
    micro_f1: float
    interval: tuple[float, float]
    macro_f1: float
    precision_at: dict[int, float]
    recall_at: dict[int, float]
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
        """The share of the answers at or above `min_confidence`."""
        return self.threshold.coverage if self.threshold else None

    def __repr__(self) -> str:
        name = "micro_f1" if self.several_labels else "accuracy"
        shown = f"{name}={self.micro_f1:.4f}, macro_f1={self.macro_f1:.4f}"
        if self.threshold:
            shown += f", min_confidence={self.min_confidence}"
        return f"<Evaluation of {self.n_texts:,} texts: {shown}>"

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, with those of `threshold` at the top level."""
        values = asdict(self)
        threshold = values.pop("threshold") or {}
        return threshold | ({"measure": self.threshold.measure} if self.threshold else {}) | values

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self, title: str = "Evaluation of a text classifier") -> str:
        """One self-contained page, to be saved as UTF-8. Needs the ``report`` extra."""
        require("matplotlib", "report", "The HTML report")
        from fastncd.evaluation.plots import draw_calibration, draw_coverage

        elements: list[Element] = [
            *(Line(line, "verdict") for line in self._findings()),
            Heading("Declining unsure answers"),
            Chart(partial(draw_coverage, self.curve, self.threshold), 4.2),
            *self._tables(),
            Chart(partial(draw_calibration, self.calibration), 3),
        ]
        if self.mistakes:
            advice = Line("A confident mistake is often a wrong label: check those too.", "quiet")
            elements += Heading("The most confident mistakes"), advice, show_mistakes(self.mistakes)
        return browser.page(title, [*elements, *self._classes(len(self.classes))])

    def _elements(self) -> Iterator[Element]:
        yield from (*self._classes(_CLASSES_SHOWN), *self._tables())
        # The findings come last, where they stay on the screen.
        yield from (Line(line, "verdict") for line in self._findings())

    def _classes(self, most: int) -> Iterator[Element]:
        rows: list[list[str]] = [["class", "precision", "recall", "F1", "rows"]]
        for c in sorted(self.classes, key=lambda c: (c.f1, -c.support))[:most]:
            figures = (f"{figure:.3f}" for figure in (c.precision, c.recall, c.f1))
            rows.append([name_of(c.label), *figures, f"{c.support:,}"])
        cut = f" ({most} of {len(self.classes):,})" * (most < len(self.classes))
        yield from (Heading(f"Classes, the weakest first{cut}"), TextTable(rows))

    def _tables(self) -> Iterator[Element]:
        yield from show_confusions(self.confusions)
        bins = (
            [f"{b.low} to {b.high}", f"{b.count:,}", f"{b.confidence:.3f}", f"{b.accuracy:.3f}"]
            for b in self.calibration
        )
        yield Heading("Calibration")
        yield TextTable([["confidence", "answers", "mean", "accuracy"], *bins])

    def _findings(self) -> Iterator[str]:
        low, high = self.interval
        yield (
            f"{'Micro F1' if self.several_labels else 'Accuracy'}: {self.micro_f1:.4f} "
            f"(95% interval {low:.4f} to {high:.4f}) on {counted(self.n_texts, 'text')}."
        )
        yield f"Macro F1: {self.macro_f1:.4f}. Calibration error: {self.calibration_error:.4f}."
        if self.several_labels:
            for name, figures in ("Precision", self.precision_at), ("Recall", self.recall_at):
                yield " ".join(f"{name} at {k}: {share:.4f}." for k, share in figures.items())
        elif top := max(self.recall_at, default=0):
            yield f"Top-{top} accuracy: {self.recall_at[top]:.4f}."
        if self.n_training_rows:
            yield f"Rows that are training texts, left out: {self.n_training_rows:,}."
        if self.effective_size < 0.9 * self.n_texts:
            yield (
                "Duplicates and near-copies are not separate evidence, so these rows count as "
                f"{self.effective_size:,.0f} for intervals and thresholds."
            )
        if self.n_unknown:
            yield (
                f"Rows with a label that the model lacks: {self.n_unknown:,} "
                f"({listed(self.unknown_labels)}). They count as mistakes."
            )
        if self.threshold:
            yield self.threshold.in_words(self.curve) + "".join(self._conditions(self.threshold))

    def _conditions(self, threshold: Threshold) -> Iterator[str]:
        if threshold.min_confidence is not None:
            if self.n_unknown:
                yield f" It lets through {threshold.unknown_accepted:,} with an unknown label."
            if threshold.label is None:
                yield " A single class may be far less precise."
            if self.n_training_rows is None:
                yield " The promise assumes that the model has seen none of these rows in training."
        if near := self.n_near_training_rows:
            yield f" Near-copies of training texts, not taken as evidence: {near:,}."
