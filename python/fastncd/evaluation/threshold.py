"""The lowest confidence at which a wanted precision can be promised for fresh texts.

Each distinct confidence is a candidate threshold, and gets a one-sided binomial test of "the
precision at or above it is below the target". Taking the lowest candidate that passes a 5% test
would break the promise far more often than 5% of the time, because hundreds are tried.

The candidates are therefore tested in a fixed order, from the highest down, and a sequence of
tests ends at its first failure. Such a sequence spends its significance level only once. A single
sequence could be ended by one confident mistake among the first few rows, so several start: at all
of the rows, at half of them, at a quarter and so on. They share the level equally, and a sequence
that reaches the next start adds its share to that one's. This is the fallback procedure of
multiple testing.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from fastncd._base.arrays import Floats, Ints, Mask
from fastncd.scoring.confidence import DECIMALS

#: The probability that a promised precision does not hold.
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class PrecisionCurve:
    """The rows that each threshold accepts. Entry i is for the i-th highest distinct confidence."""

    confidence: Floats
    coverage: Floats
    precision: Floats
    #: Kish's effective sample size, which is the number of accepted rows if none is a copy.
    size: Floats


def precision_curve(confidence: Floats, right: Mask, examples: Ints) -> PrecisionCurve:
    """Count the rows at or above each confidence. Copies of a row share a number in `examples`."""
    negated, level = np.unique(-confidence, return_inverse=True)
    accepted = np.bincount(level).cumsum()
    copies = np.bincount(examples)[examples]
    return PrecisionCurve(
        confidence=-negated,
        coverage=accepted / len(confidence),
        precision=np.bincount(level, right).cumsum() / accepted,
        size=accepted.astype(np.float64) ** 2 / np.bincount(level, copies).cumsum(),
    )


def rows_needed(precision: float, significance: float = SIGNIFICANCE) -> int:
    """The fewest rows, all predicted right, that prove `precision`.

    >>> rows_needed(0.95), rows_needed(0.99)
    (59, 299)
    """
    return math.ceil(math.log(significance) / math.log(precision))


def lowest_proven(curve: PrecisionCurve, precision: float) -> int | None:
    """The last entry of `curve` whose precision is proven to be at least `precision`."""
    if not len(curve.size):
        return None
    right = curve.precision * curve.size
    # The binomial tail as a beta function, which also takes the fractions of an effective size.
    p_values = np.where(right > 0, betainc(right, curve.size - right + 1, precision), 1.0)
    shares = _starting_shares(curve.size, precision)
    found, level = None, 0.0
    for entry, (share, p_value) in enumerate(zip(shares.tolist(), p_values.tolist(), strict=True)):
        level += share
        if level and p_value <= level:
            found = entry
        else:
            level = 0.0
    return found


def _starting_shares(sizes: Floats, precision: float) -> Floats:
    """The part of the significance level that starts at each entry."""
    starts = [sizes.max()]
    # A start with too few rows to pass even without a mistake would waste its share.
    while starts[-1] / 2 >= rows_needed(precision, SIGNIFICANCE / (len(starts) + 1)):
        starts.append(starts[-1] / 2)
    entries = [np.argmax(sizes >= start) for start in starts]
    counts = np.bincount(entries, minlength=len(sizes))
    return np.asarray(counts * (SIGNIFICANCE / len(starts)), np.float64)


def short_threshold(curve: PrecisionCurve, entry: int) -> float:
    """A number with few decimals that accepts the same rows as the confidence at `entry`.

    It does so for unrounded probabilities too, which may lie half a step below their confidence.
    """
    scale = 10 ** (DECIMALS + 1)
    highest = max(round(curve.confidence[entry] * scale) - 5, 0)
    rejected = curve.confidence[entry + 1 : entry + 2]
    lowest = round(rejected[0] * scale) + 5 if len(rejected) else 0
    steps = (scale // 10**decimals for decimals in range(3, DECIMALS + 2))
    return float(next(n for step in steps if (n := highest // step * step) >= lowest) / scale)
