"""The parts of an evaluation. Each becomes a JSON object with the same field names."""

from dataclasses import dataclass

from fastncd.evaluation.threshold import rows_needed
from fastncd.scoring.confusions import Label, Mistake, name_of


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
    """The mean confidence and the accuracy of the `count` answers between `low` and `high`."""

    low: float
    high: float
    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class CurvePoint:
    """The share of the answers at or above a confidence, and the precision among them."""

    confidence: float
    coverage: float
    precision: float


@dataclass(frozen=True)
class ConfidentMistake(Mistake):
    """A `Mistake`, with the confidence that the model had in its prediction."""

    confidence: float


@dataclass(frozen=True)
class Threshold:
    """The answer to ``precision=``. An answer is one predicted label.

    Attributes
    ----------
    precision : float
        The share of right answers that was asked for.
    label : label or None
        The class whose answers are meant. None for the pooled accuracy of all classes' answers.
    evidence : float
        The effective number of answers that the proof had, without near-copies of training rows.
    min_confidence : float or None
        The lowest confidence at which that share holds with 95% certainty. None if the test
        rows prove it at no confidence.
    coverage, observed_precision : float or None
        The share of the answers at or above `min_confidence`, and the share of those that is right.
    recall : float or None
        The share of the test labels, or of those of the class, that these answers find.
    unknown_accepted : int or None
        How many of these answers are to a row with a label that the model lacks.
    """

    precision: float
    label: Label | None
    evidence: float
    min_confidence: float | None = None
    coverage: float | None = None
    observed_precision: float | None = None
    recall: float | None = None
    unknown_accepted: int | None = None

    @property
    def measure(self) -> str:
        """The name of the figure that is promised."""
        return "pooled accuracy" if self.label is None else "precision"

    def in_words(self, curve: list[CurvePoint]) -> str:
        """The promise, or why there is none."""
        scope = "over all classes" if self.label is None else f"for the class {name_of(self.label)}"
        wanted = f"{self.measure} of {self.precision:g} {scope}"
        if self.min_confidence is not None:
            return (
                f"From a confidence of {self.min_confidence}, a {wanted} holds with 95% certainty. "
                f"That keeps {self.coverage:.1%} of its answers. Here {self.observed_precision:.1%}"
                f" of those are right, for a recall of {self.recall:.1%}."
            )
        if self.evidence < (needed := rows_needed(self.precision)):
            return (
                f"The answers are too few to prove a {wanted}: that takes at least {needed:,} "
                "different texts without a mistake, and several times as many in practice."
            )
        if reached := [point for point in curve if point.precision > self.precision]:
            return (
                f"The answers are too few to prove a {wanted} at any confidence, although the most "
                f"confident {reached[-1].coverage:.1%} reach it here. Label more texts, or ask for "
                "less."
            )
        return f"The model does not reach a {wanted} on these rows at any confidence."
