"""Scoring predictions, and saying how far a score can be trusted.

Copies of a row are right or wrong together, so they are not separate evidence: a file pasted in
twice gets the same interval and the same p-value as the file itself.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fastncd._base.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Score:
    """How good some predictions are.

    Attributes
    ----------
    accuracy : float
    interval : tuple of float
        The 95% Wilson interval of the accuracy.
    macro_f1 : float
        The mean F1 of the classes that occur as a label or as a prediction.
    rare_f1 : float or None
        With two classes, the F1 of the smaller one.
    """

    accuracy: float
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
    p_value : float
        Two-sided.
    """

    wins: int
    losses: int
    p_value: float

    def shows_a_lead(self, level: float = 0.05) -> bool:
        """Whether the first method is better, beyond chance."""
        return self.wins > self.losses and self.p_value < level


def example_ids(groups: Ints, codes: Ints) -> Ints:
    """Number the rows so that duplicates (equal `groups`) with the same label share a number.

    >>> example_ids(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])).tolist()
    [0, 0, 1, 2]
    """
    return np.unique(groups * (codes.max(initial=0) + 1) + codes, return_inverse=True)[1]


def class_scores(truth: Ints, predicted: Ints, n_classes: int = 0) -> tuple[Floats, Floats, Floats]:
    """The precision, recall and F1 of each class number. An undefined value is 0."""
    size = max(n_classes, int(truth.max()) + 1, int(predicted.max()) + 1)
    actual, claimed, right = (
        np.bincount(codes, minlength=size)
        for codes in (truth, predicted, truth[truth == predicted])
    )
    return (
        right / np.maximum(claimed, 1),
        right / np.maximum(actual, 1),
        2 * right / np.maximum(actual + claimed, 1),
    )


def score(truth: Ints, predicted: Ints, examples: Ints, rare: int | None = None) -> Score:
    """Score class numbers. `examples` is from `example_ids`; `rare` is the rarer of two classes."""
    accuracy = float(np.mean(truth == predicted))
    # Kish's effective sample size, which is the number of rows when all of them differ.
    size = len(examples) ** 2 / float(np.square(np.bincount(examples)).sum())
    *_, f1 = class_scores(truth, predicted, (rare or 0) + 1)
    macro_f1 = float(f1[np.union1d(truth, predicted)].mean())
    rare_f1 = None if rare is None else float(f1[rare])
    return Score(accuracy, wilson_interval(accuracy, size), macro_f1, rare_f1)


def paired_test(first_right: Mask, second_right: Mask, examples: Ints | None = None) -> PairedTest:
    """Test whether two methods are equally often right.

    >>> paired_test(np.ones(6, bool), np.zeros(6, bool))
    PairedTest(wins=6, losses=0, p_value=0.03125)
    """
    from scipy.stats import binomtest

    difference = first_right.astype(np.intp) - second_right
    lead = difference if examples is None else np.bincount(examples, difference)
    wins, losses = int(np.sum(lead > 0)), int(np.sum(lead < 0))
    p_value = float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    return PairedTest(wins, losses, p_value)


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """The 95% interval of a share. SciPy's takes whole counts, which an effective size is not."""
    z_squared = NormalDist().inv_cdf(0.975) ** 2
    centre = share * size + z_squared / 2
    spread = math.sqrt(z_squared * (size * share * (1 - share) + z_squared / 4))
    total = size + z_squared
    return max(0.0, (centre - spread) / total), min(1.0, (centre + spread) / total)
