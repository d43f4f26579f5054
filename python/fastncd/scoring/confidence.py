"""A prediction and its confidence, as ``predict`` writes them and ``evaluate`` scores them."""

from typing import Any

import numpy as np

from fastncd._base.arrays import Floats
from fastncd._base.pipelines import final_step

#: Confidences are rounded, because the last bits of a matrix product vary with the batch.
DECIMALS = 6


def check_classifier(model: Any) -> None:
    """Refuse a model that is not a classifier with probabilities."""
    final = final_step(model)
    if not hasattr(final, "predict_proba"):
        raise TypeError(f"{type(final).__name__} is not a classifier with probabilities")


def as_confidence(probabilities: Floats) -> Floats:
    """Probabilities, rounded to `DECIMALS`."""
    return np.asarray(probabilities, np.float64).round(DECIMALS)
