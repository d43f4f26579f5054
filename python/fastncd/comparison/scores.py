"""Scoring predictions, and saying how far a score can be trusted.

Copies of a row are right or wrong together, so they are not separate evidence: a file pasted in
twice gets the same interval and the same p-value as the file itself.
"""

import math

import numpy as np
from scipy.stats import binomtest, norm
from sklearn.metrics import f1_score

from fastncd._base.arrays import Ints, Mask
from fastncd.comparison.records import PairedTest, Score


def score(truth: Ints, predicted: Ints, examples: Ints, rare: int | None) -> Score:
    """Score class numbers. Copies of a row share a number in `examples`."""
    accuracy = float(np.mean(truth == predicted))
    # Kish's effective sample size: the number of rows when all of them differ.
    size = len(examples) ** 2 / float(np.square(np.bincount(examples)).sum())

    def f1(labels: object) -> float:
        return float(f1_score(truth, predicted, labels=labels, average="macro", zero_division=0))

    return Score(accuracy, _wilson(accuracy, size), f1(None), None if rare is None else f1([rare]))


def paired_test(first_right: Mask, second_right: Mask, examples: Ints | None = None) -> PairedTest:
    """Test whether two methods are equally often right, two-sided.

    >>> paired_test(np.ones(6, bool), np.zeros(6, bool))
    PairedTest(wins=6, losses=0, p_value=0.03125)
    """
    lead = first_right.astype(np.intp) - second_right
    if examples is not None:
        lead = lead[np.unique(examples, return_index=True)[1]]
    wins, losses = int(np.sum(lead > 0)), int(np.sum(lead < 0))
    p_value = float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    return PairedTest(wins, losses, p_value)


def _wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% interval. SciPy's takes whole counts only, which an effective size is not."""
    prior = float(norm.ppf(0.975)) ** 2
    centre = share * size + prior / 2
    spread = math.sqrt(prior * (size * share * (1 - share) + prior / 4))
    return max(0.0, (centre - spread) / (size + prior)), min(
        1.0, (centre + spread) / (size + prior)
    )
