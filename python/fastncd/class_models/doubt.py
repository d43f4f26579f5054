"""Lowering the confidence in texts that seem to belong to no class.

A text's *doubt* is the probability that it belongs to no class. That share of its probabilities is
spread evenly over the classes, which never changes their order.
"""

import numpy as np

from fastncd._base.arrays import Floats


def logistic(log_odds: Floats) -> Floats:
    """Turn log odds into probabilities, without overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def flatten(probabilities: Floats, doubts: Floats, even: Floats | float) -> None:
    """Replace the share `doubts` of each row, in place, by the probabilities `even`."""
    # A trace of each row is kept, so that its likeliest class stays the likeliest.
    shares = np.minimum(doubts, 1 - 1e-6)[:, None]
    probabilities *= 1 - shares
    probabilities += shares * even
