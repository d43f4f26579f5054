"""A softmax over classes whose weights all classes share (a conditional logit).

scikit-learn's logistic regression gives each class weights of its own, and shrinks them to zero
only. The features here are strongly correlated, so Newton's method needs about ten passes where a
gradient method needs hundreds.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import log_softmax

from fastncd._base.labels import Codes
from fastncd.class_models.base import Floats
from fastncd.class_models.mixture.evidence import NEVER_NEGATIVE

Features = NDArray[np.float32]

_MAX_STEPS = 40
# The fit stops once a step promises fewer nats than this, over all texts.
_TOLERANCE = 0.05
# A class less likely than this is left out of the curvature. That changes the path, not the goal.
_NEGLIGIBLE = 2e-3
# The (text, class) pairs whose curvature is summed at once.
_CHUNK = 1 << 15


def fit_softmax(
    features: Features,
    truth: Codes,
    offsets: Floats,
    biased: Codes,
    mean: Floats,
    precision: Floats,
) -> tuple[Floats, Floats]:
    """Find the most probable weights, followed by the biases of the classes in `biased`.

    A class's score is ``features[text, class] @ weights`` plus its bias. `offsets` is added before
    the softmax, and `mean` and `precision` give the Gaussian prior of the result. The weights in
    `NEVER_NEGATIVE` stay at zero or above.

    Also returns each text's scores had it been left out of the fit, estimated by one Newton step.
    """
    n_features, texts = features.shape[2], np.arange(len(truth))

    def score(points: Floats) -> Floats:
        """Under one point, or one for each text."""
        scores: Floats = (features @ points[..., :n_features, None].astype("f4"))[..., 0].astype(
            float
        )
        scores[:, biased] += points[..., n_features:]
        return scores

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(score(point) + offsets, axis=1)
        penalty = (point - mean) @ precision @ (point - mean) / 2
        return float(penalty - logs[texts, truth].sum()), np.exp(logs)

    point = mean
    loss, chances = evaluate(point)
    for _ in range(_MAX_STEPS):
        gradients, curvature = _derivatives(features, truth, biased, chances)
        gradient = gradients.sum(axis=0) + precision @ (point - mean)
        curvature += precision
        covariance = np.asarray(np.linalg.inv(curvature), np.float64)
        goal, free = _nearest_allowed(point - covariance @ gradient, covariance)
        step = point - goal
        while gradient @ step > _TOLERANCE and (tried := evaluate(point - step))[0] >= loss:
            step /= 2
        if not gradient @ step > _TOLERANCE:
            break
        point, (loss, chances) = point - step, tried
    shifts = np.zeros_like(gradients)
    shifts[:, free] = gradients[:, free] @ np.linalg.inv(curvature[np.ix_(free, free)])
    return point, score(point + shifts)


def _nearest_allowed(point: Floats, covariance: Floats) -> tuple[Floats, Codes]:
    """The likeliest point within the bounds under a Gaussian, and the entries that no bound holds.

    The force with which each bound pushes is the answer to a non-negative least-squares problem.
    """
    columns = covariance[:, NEVER_NEGATIVE]
    scales = np.sqrt(columns[NEVER_NEGATIVE].diagonal())
    root = np.linalg.cholesky(columns[NEVER_NEGATIVE] / np.outer(scales, scales))
    target = -np.linalg.solve(root, point[NEVER_NEGATIVE] / scales)
    forces = nnls(root.T, target, maxiter=100 * len(target))[0] / scales
    allowed = point + columns @ forces
    allowed[NEVER_NEGATIVE] = np.where(forces > 0, 0, allowed[NEVER_NEGATIVE].clip(0))
    return allowed, np.delete(np.arange(len(point)), NEVER_NEGATIVE[forces > 0])


def _derivatives(
    features: Features, truth: Codes, biased: Codes, chances: Floats
) -> tuple[Floats, Floats]:
    """The gradient of each text's log loss, and the Hessian of their sum."""
    n_texts, n_classes, n_features = features.shape
    width = n_features + len(biased)
    gradients, curvature = np.empty((n_texts, width)), np.zeros((width, width))
    size = max(1, _CHUNK // n_classes)
    for start in range(0, n_texts, size):
        rows = slice(start, start + size)
        block, chance = features[rows], chances[rows].astype("f4")
        expected = np.hstack([(chance[:, None] @ block)[:, 0], chance[:, biased]])
        # The true classes go in front, where they serve the gradient.
        texts, classes = np.nonzero(chance >= min(_NEGLIGIBLE, 1 / n_classes))
        texts = np.concatenate([np.arange(len(block)), texts])
        classes = np.concatenate([truth[rows], classes])
        gaps = np.hstack([block[texts, classes], classes[:, None] == biased]) - expected[texts]
        gradients[rows] = -gaps[: len(block)]
        spread = (gaps * np.sqrt(chance[texts, classes])[:, None])[len(block) :]
        curvature += spread.T @ spread
    return gradients, curvature
