"""Recognising texts that belong to no class, by two measures.

Each measure gives a *doubt*, which is the probability that the text belongs to no class.
A text's *familiarity* is how common its phrases are in the training texts, by the byte. It is low
for a text on another subject or in another script. Its *lead* is how far its best score lies above
its mean score. That is low for a text on the same subject that fits no class. Each is compared
with what is usual for the class that the text would get.
"""

from typing import NamedTuple

import numpy as np

from fastncd._base.arrays import Floats
from fastncd._base.labels import Codes
from fastncd.class_models.doubt import logistic

# This share of the training texts is less familiar than the threshold.
_UNFAMILIAR = 0.006
# The bounds of that threshold, as shares of a class's usual familiarity.
_FAMILIARITY_BOUNDS = 0.15, 0.7
# The log odds of a doubt fall by this much from that threshold to the usual familiarity.
_FAMILIARITY_STEEPNESS = 8.0
# The log odds of a doubt fall by this much for each standard deviation of the lead.
_LEAD_STEEPNESS = 2.5
# A class's usual value is pulled toward that of all classes, as if by this many more texts.
_PRIOR_TEXTS = 3


class DoubtCurve(NamedTuple):
    """By class, the value of a measure at which the doubt is one half; and the doubt's slope."""

    values: Floats
    slope: float

    def doubts(self, measures: Floats, winners: Codes) -> Floats:
        """The doubt of each text, given its measure and its likeliest class."""
        return logistic(self.slope * (self.values[winners] - measures))


def log_familiarity(familiarities: Floats) -> Floats:
    """The measure that `familiarity_threshold` applies to. It is finite for a familiarity of 0."""
    return np.asarray(np.log(familiarities + 1e-3))


def familiarity_threshold(logs: Floats, codes: Codes, n_classes: int) -> DoubtCurve:
    """Learn from the log familiarity that each training text has when it is left out."""
    usual = _usual(logs, codes, n_classes)
    gap = np.clip(np.quantile(logs - usual[codes], _UNFAMILIAR), *np.log(_FAMILIARITY_BOUNDS))
    return DoubtCurve(usual + gap, float(-_FAMILIARITY_STEEPNESS / gap))


def lead_threshold(leads: Floats, winners: Codes, n_classes: int, mean_doubt: float) -> DoubtCurve:
    """The threshold at which held-out texts with these `leads` get the doubt `mean_doubt`."""
    usual = _usual(leads, winners, n_classes)
    excess = leads - usual[winners]
    slope = _LEAD_STEEPNESS / max(float(excess.std()), 0.5)
    gaps = np.linspace(-20, 0, 101) / slope
    means = [logistic(slope * (gap - excess)).mean() for gap in gaps]
    return DoubtCurve(usual + np.interp(mean_doubt, means, gaps), slope)


def _usual(measures: Floats, codes: Codes, n_classes: int) -> Floats:
    middle, sizes = np.median(measures), np.bincount(codes, minlength=n_classes)
    excess = np.bincount(codes, measures - middle, n_classes)
    return np.asarray(middle + excess / (sizes + _PRIOR_TEXTS))
