"""Lowering the confidence in texts that seem to belong to no class.

A text's *doubt* is the probability that it belongs to no class. That part of its probabilities is
replaced by the classes' shares of the training texts. Doubt never changes a text's likeliest class,
and never raises its confidence.
"""

import numpy as np

from fastncd._base.arrays import Floats


def logistic(log_odds: Floats) -> Floats:
    """Turn log odds into probabilities, without overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


class Prior:
    """The probabilities of a text of which nothing is known but its likeliest class.

    They are the classes' `shares`, each capped at that of the likeliest class, and normalised.

    >>> probabilities = np.array([[1.0, 0, 0], [0, 1, 0], [0.5, 0.3, 0.2]])
    >>> Prior(np.array([0.6, 0.3, 0.1])).flatten(probabilities, np.ones(3))
    >>> probabilities.round(2).tolist()
    [[0.6, 0.3, 0.1], [0.43, 0.43, 0.14], [0.5, 0.3, 0.2]]
    """

    def __init__(self, shares: Floats) -> None:
        self.shares = shares
        rising = np.sort(shares)
        smaller = rising.searchsorted(shares)
        totals = np.append(0, rising.cumsum())[smaller] + (len(shares) - smaller) * shares
        self._scales = 1 / np.maximum(totals, 1e-300)
        #: For each class, the confidence that is left of it under complete doubt.
        self.floors: Floats = shares * self._scales

    def flatten(self, probabilities: Floats, doubts: Floats) -> None:
        """Replace the part `doubts` of each row, in place, by the prior."""
        winners = probabilities.argmax(axis=1)
        above = probabilities[np.arange(len(winners)), winners] > self.floors[winners]
        # A trace of each row is kept, so that its likeliest class stays the likeliest.
        parts = np.minimum(doubts, 1 - 1e-6) * above
        capped = np.minimum(self.shares, self.shares[winners, None])
        capped *= (parts * self._scales[winners])[:, None]
        probabilities *= (1 - parts)[:, None]
        probabilities += capped
