"""Scoring predictions, and saying how far a score can be trusted.

Labels and predictions are sparse 0/1 matrices of rows by classes, so that one label a text and
several are scored by the same code. With one label a text, the micro F1 is the accuracy.

Copies of a row are right or wrong together, so they are not separate evidence: a file pasted in
twice gets the same interval and the same p-value as the file itself.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_matrix

from fastncd._base.arrays import Floats, Ints
from fastncd._base.labels import Targets
from fastncd.scoring.confusions import Label
from fastncd.scoring.duplicates import group_equal


@dataclass(frozen=True)
class Score:
    """How good some predictions are.

    Attributes
    ----------
    accuracy : float
        With several labels a text, the share of the rows that get exactly their labels.
    micro_f1 : float
        The F1 of all classes' predictions together. With one label a text, it is the accuracy.
    interval : tuple of float
        The 95% Wilson interval of `micro_f1`.
    macro_f1 : float
        The mean F1 of the classes that occur as a label or as a prediction.
    rare_f1 : float or None
        With two classes, the F1 of the smaller one.
    """

    accuracy: float
    micro_f1: float
    interval: tuple[float, float]
    macro_f1: float
    rare_f1: float | None


@dataclass(frozen=True)
class PairedTest:
    """McNemar's exact test of one method against another.

    Attributes
    ----------
    wins, losses : int
        The rows that only the first method got right, and those that only the second did.
        With several labels a text, their effective numbers: a row counts by its effect on micro F1.
    p_value : float
        Two-sided.
    """

    wins: int
    losses: int
    p_value: float

    def shows_a_lead(self, level: float = 0.05) -> bool:
        """Whether the first method is better, beyond chance."""
        return self.wins > self.losses and self.p_value < level


def class_numbers(classes: list[Label], labels: Iterable[Label]) -> Ints:
    """The position of each of `labels` in `classes`, to which those that it lacks are added.

    A number equals its digits, as a file's labels are strings. No other spelling does.

    >>> class_numbers([7, "1.1"], ["7", "1.10", "1.1"]).tolist()
    [0, 2, 1]
    """
    numbers = {key: number for number, label in enumerate(classes) for key in (str(label), label)}
    found = []
    for label in labels:
        if (number := numbers.get(label, numbers.get(str(label)))) is None:
            number = numbers[label] = len(classes)
            classes.append(label)
        found.append(number)
    return np.array(found, np.intp)


def label_matrix(targets: Targets, classes: list[Label]) -> csr_matrix:
    """The matrix of `targets` with a column for each of `classes`, which gains any new label."""
    codes = class_numbers(classes, targets.classes.tolist())[targets.codes]
    return targets._replace(classes=np.array(classes, object), codes=codes).matrix()


def example_ids(groups: Ints, truth: csr_matrix) -> Ints:
    """Number the rows so that copies (equal `groups`) with the same labels share a number."""
    # Different sets of labels have different sums of random numbers.
    sums = truth @ np.random.default_rng(0).random(truth.shape[1])
    return group_equal(zip(groups.tolist(), sums.tolist(), strict=True))


def tally(truth: csr_matrix, predicted: csr_matrix, axis: int) -> tuple[Ints, Ints, Ints]:
    """The labels, predictions and right predictions of each class (axis 0) or each row (axis 1)."""
    return truth.getnnz(axis), predicted.getnnz(axis), truth.multiply(predicted).getnnz(axis)


def class_scores(truth: csr_matrix, predicted: csr_matrix) -> tuple[Floats, Floats, Floats]:
    """The precision, recall and F1 of each class. An undefined value is 0."""
    actual, claimed, right = tally(truth, predicted, 0)
    return (
        right / np.maximum(claimed, 1),
        right / np.maximum(actual, 1),
        2 * right / np.maximum(actual + claimed, 1),
    )


def effective_size(examples: Ints, weights: Ints | None = None) -> float:
    """Kish's effective sample size, which is the number of rows if all differ and weigh alike."""
    sizes = np.bincount(examples, weights)
    return float(sizes.sum() ** 2 / max(np.square(sizes).sum(), 1))


def score(
    truth: csr_matrix, predicted: csr_matrix, examples: Ints, rare: int | None = None
) -> Score:
    """Score predictions. `examples` is from `example_ids`; `rare` is the rarer of two classes."""
    actual, claimed, right = tally(truth, predicted, 1)
    *_, f1 = class_scores(truth, predicted)
    micro_f1 = float(2 * right.sum() / max(np.sum(actual + claimed), 1))
    return Score(
        accuracy=float(np.mean(2 * right == actual + claimed)),
        micro_f1=micro_f1,
        interval=wilson_interval(micro_f1, effective_size(examples, actual + claimed)),
        macro_f1=float(f1.sum() / max(len(np.union1d(truth.indices, predicted.indices)), 1)),
        rare_f1=None if rare is None else float(f1[rare]),
    )


def paired_test(
    truth: csr_matrix, first: csr_matrix, second: csr_matrix, examples: Ints
) -> PairedTest:
    """Test whether two methods' predictions have the same micro F1."""
    from scipy.stats import binomtest

    (actual, claimed, right), (_, other_claimed, other_right) = (
        tally(truth, predicted, 1) for predicted in (first, second)
    )
    f1 = 2 * np.sum(right + other_right) / max(np.sum(2 * actual + claimed + other_claimed), 1)
    # Each row's part in the difference of the two micro F1s, to first order; then each example's.
    parts = 2 * (right - other_right) - f1 * (claimed - other_claimed)
    parts = np.bincount(examples, parts) / np.maximum(np.bincount(examples), 1)
    if not parts.any():
        return PairedTest(0, 0, 1.0)
    # Counted in this unit, the wins and losses have the variance of as many tosses of a coin.
    unit = np.square(parts).sum() / np.abs(parts).sum()
    wins, losses = (round(np.maximum(side, 0).sum() / unit) for side in (parts, -parts))
    return PairedTest(wins, losses, float(binomtest(wins, max(wins + losses, 1)).pvalue))


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """The 95% interval of a share. SciPy's takes whole counts, which an effective size is not."""
    z_squared = NormalDist().inv_cdf(0.975) ** 2
    centre = share * size + z_squared / 2
    spread = math.sqrt(z_squared * (size * share * (1 - share) + z_squared / 4))
    total = size + z_squared
    return max(0.0, (centre - spread) / total), min(1.0, (centre + spread) / total)
