"""Turning scores into honest probabilities, without changing their order.

One temperature does not suit all texts: one whose scores lie far apart deserves still more trust,
and one whose scores are bunched still less. So a text's scores are multiplied by
``exp(level) * spread ** power``, where `spread` is their standard deviation.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastncd._base.labels import Codes
from fastncd.class_models.base import Floats

# The bounds of the level and of the power.
_BOUNDS = (-8.0, 8.0), (-0.5, 1.0)
# How far either is expected to lie from zero, before any text is seen.
_USUAL = 0.4


def calibrated(scores: Floats, calibration: Floats) -> Floats:
    """Apply a level and a power to each row of `scores`."""
    level, power = calibration
    return np.asarray(scores * np.exp(level + power * _log_spreads(scores)))


def fit_calibration(scores: Floats, truth: Codes, rivals: Codes) -> Floats:
    """The level and the power under which `truth` is likeliest among the classes `rivals`."""
    log_spreads = _log_spreads(scores)[:, 0]
    middle = log_spreads.mean()
    inputs = np.stack([np.ones(len(truth)), log_spreads - middle])
    gaps = scores[:, rivals] - np.take_along_axis(scores, truth[:, None], axis=1)
    cells = np.arange(len(truth)), rivals.searchsorted(truth)

    def loss(point: Floats) -> tuple[float, Floats]:
        scaled = gaps * np.exp(point @ inputs)[:, None]
        logs = log_softmax(scaled, axis=1)
        slope = inputs @ (np.exp(logs) * scaled).sum(axis=1)
        return point @ point / (2 * _USUAL**2) - logs[cells].sum(), point / _USUAL**2 + slope

    level, power = minimize(loss, np.zeros(2), jac=True, bounds=_BOUNDS, tol=1e-6).x
    return np.array([level - power * middle, power])


def _log_spreads(scores: Floats) -> Floats:
    return np.asarray(np.log(scores.std(axis=1, keepdims=True) + 0.1))
