"""A softmax over classes whose weights all classes share (a conditional logit).

scikit-learn's logistic regression gives each class weights of its own, and shrinks them to zero
only. The features here are strongly correlated, so Newton's method needs about ten passes where a
gradient method needs hundreds.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from fastncd._class_models import Floats
from fastncd._labels import Codes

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
) -> Floats:
    """The most probable weights, followed by the biases of the classes in `biased`.

    A class's score is ``features[text, class] @ weights + offsets[text, class]`` plus its bias.
    `mean` and `precision` give the Gaussian prior of the result.
    """
    n_features, texts = features.shape[2], np.arange(len(truth))

    def evaluate(point: Floats) -> tuple[float, Floats]:
        scores = features @ point[:n_features].astype(np.float32) + offsets
        scores[:, biased] += point[n_features:]
        logs = log_softmax(scores, axis=1)
        penalty = (point - mean) @ precision @ (point - mean) / 2
        return float(penalty - logs[texts, truth].sum()), np.exp(logs)

    # BLAS rounds differently on different numbers of threads.
    with threadpool_limits(1, user_api="blas"):
        point = mean
        loss, chances = evaluate(point)
        for _ in range(_MAX_STEPS):
            gradient, curvature = _derivatives(features, truth, biased, chances)
            gradient += precision @ (point - mean)
            step = np.linalg.solve(curvature + precision, gradient)
            while gradient @ step > _TOLERANCE and (tried := evaluate(point - step))[0] >= loss:
                step /= 2
            if not gradient @ step > _TOLERANCE:
                break
            point, (loss, chances) = point - step, tried
    return point


def _derivatives(
    features: Features, truth: Codes, biased: Codes, chances: Floats
) -> tuple[Floats, Floats]:
    """The gradient and the Hessian of the log loss."""
    n_texts, n_classes, n_features = features.shape
    width = n_features + len(biased)
    gradient, curvature = np.zeros(width), np.zeros((width, width))
    size = max(1, _CHUNK // n_classes)
    for start in range(0, n_texts, size):
        block, chance = features[start : start + size], chances[start : start + size].astype("f4")
        expected = np.hstack([(chance[:, None] @ block)[:, 0], chance[:, biased]])
        # The true class goes in front, where it serves the gradient.
        texts, classes = np.nonzero(chance >= min(_NEGLIGIBLE, 1 / n_classes))
        texts = np.concatenate([np.arange(len(block)), texts])
        classes = np.concatenate([truth[start : start + size], classes])
        gaps = np.hstack([block[texts, classes], classes[:, None] == biased]) - expected[texts]
        gradient -= gaps[: len(block)].sum(axis=0, dtype=np.float64)
        spread = (gaps * np.sqrt(chance[texts, classes])[:, None])[len(block) :]
        curvature += spread.T @ spread
    return gradient, curvature
