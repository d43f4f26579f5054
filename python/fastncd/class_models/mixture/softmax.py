"""A softmax over classes whose weights all classes share (a conditional logit).

scikit-learn's logistic regression gives each class weights of its own, and its prior is always
centred on zero. The features here are strongly correlated, so Newton's method needs about ten
passes where a gradient method needs hundreds.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import log_softmax

from fastncd._base.arrays import Floats
from fastncd._base.labels import Codes

_MAX_STEPS = 40
# The fit stops once a step is expected to gain fewer nats than this, over all texts.
_TOLERANCE = 0.05
# Classes less likely than this are left out of the Hessian. The gradient stays exact, and so does
# the optimum.
_NEGLIGIBLE = 2e-3
# The (text, class) pairs whose part of the Hessian is summed at once.
_CHUNK = 1 << 15


class Choices(NamedTuple):
    """Labelled texts, each with equally many candidate classes, of which the first is right."""

    #: By text, candidate and feature.
    features: NDArray[np.float32]
    #: The class of each candidate.
    classes: Codes
    #: The log of the number of classes that each candidate stands for.
    offsets: Floats
    sample_weight: Floats

    def take(self, rows: NDArray[np.bool_]) -> "Choices":
        """The choices of some of the texts."""
        features, classes, offsets, sample_weight = self
        return Choices(features[rows], classes[rows], offsets[rows], sample_weight[rows])


def fit_softmax(
    choices: Choices, biased: Codes, mean: Floats, precision: Floats, non_negative: Codes
) -> tuple[Floats, Floats]:
    """Find the most probable weights, followed by the biases of the classes in `biased`.

    A candidate's score is its features times the weights, plus its class's bias. `mean` and
    `precision` give the Gaussian prior of the result. The weights at the positions `non_negative`
    stay at zero or above.

    Also returns each text's scores had it been left out of the fit, estimated by one Newton step.
    """
    features, classes, offsets, sample_weight = choices
    n_texts, _, n_features = features.shape
    # The position of each candidate's bias. Classes without one share the position after the last.
    positions = np.full(max(classes.max(), biased.max(initial=0)) + 1, len(biased))
    positions[biased] = np.arange(len(biased))
    positions = positions[classes]

    def score(points: Floats) -> Floats:
        """The scores under one point for all texts, or under one for each."""
        scores = (features @ points[:, :n_features, None].astype("f4"))[..., 0]
        biases = np.pad(points[:, n_features:], [(0, 0), (0, 1)])
        return np.asarray(scores + np.take_along_axis(biases, positions, axis=1))

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(score(point[None]) + offsets, axis=1)
        penalty = (point - mean) @ precision @ (point - mean) / 2
        return float(penalty - sample_weight @ logs[:, 0]), np.exp(logs)

    point = mean
    loss, probabilities = evaluate(point)
    for _ in range(_MAX_STEPS):
        gradients, hessian = _derivatives(choices, positions, len(biased), probabilities)
        gradient = gradients.sum(axis=0) + precision @ (point - mean)
        hessian += precision
        covariance = np.asarray(np.linalg.inv(hessian), np.float64)
        goal, free = _nearest_allowed(point - covariance @ gradient, covariance, non_negative)
        step = point - goal
        while gradient @ step > _TOLERANCE and (tried := evaluate(point - step))[0] >= loss:
            step /= 2
        if not gradient @ step > _TOLERANCE:
            break
        point, (loss, probabilities) = point - step, tried
    shifts = np.zeros((n_texts, len(point)))
    shifts[:, free] = gradients[:, free] @ np.linalg.inv(hessian[np.ix_(free, free)])
    return point, score(point + shifts)


def _nearest_allowed(point: Floats, covariance: Floats, bounded: Codes) -> tuple[Floats, Codes]:
    """The likeliest point within the bounds under a Gaussian, and the entries off their bounds.

    The bounds' Lagrange multipliers solve a non-negative least-squares problem.
    """
    columns = covariance[:, bounded]
    scales = np.sqrt(columns[bounded].diagonal())
    root = np.linalg.cholesky(columns[bounded] / np.outer(scales, scales))
    target = -np.linalg.solve(root, point[bounded] / scales)
    multipliers = nnls(root.T, target, maxiter=100 * len(target))[0] / scales
    allowed = point + columns @ multipliers
    allowed[bounded] = np.where(multipliers > 0, 0, allowed[bounded].clip(0))
    return allowed, np.delete(np.arange(len(point)), bounded[multipliers > 0])


def _derivatives(
    choices: Choices, positions: Codes, n_biases: int, probabilities: Floats
) -> tuple[Floats, Floats]:
    """The gradient of each text's weighted log loss, and the Hessian of their sum.

    A text adds to the Hessian the covariance of its candidates' features under its softmax.
    """
    n_texts, n_candidates, n_features = choices.features.shape
    width = n_features + n_biases
    gradients, hessian = np.empty((n_texts, width)), np.zeros((width, width))
    size = max(1, _CHUNK // n_candidates)
    for start in range(0, n_texts, size):
        rows = slice(start, start + size)
        block, shares = choices.features[rows], probabilities[rows].astype("f4")
        weights = choices.sample_weight[rows].astype("f4")
        by_bias = np.zeros((len(block), n_biases + 1), "f4")
        np.put_along_axis(by_bias, positions[rows], shares, axis=1)
        expected = np.hstack([(shares[:, None] @ block)[:, 0], by_bias[:, :-1]])
        # Each text's true class goes in front of the likely pairs, and gives the gradient.
        texts, places = np.nonzero(shares >= _NEGLIGIBLE)
        texts = np.concatenate([np.arange(len(block)), texts])
        places = np.pad(places, (len(block), 0))
        has_bias = positions[rows][texts, places, None] == np.arange(n_biases)
        deviations = np.hstack([block[texts, places], has_bias]) - expected[texts]
        gradients[rows] = -deviations[: len(block)] * weights[:, None]
        spread = (deviations * np.sqrt(shares[texts, places] * weights[texts])[:, None])[
            len(block) :
        ]
        hessian += spread.T @ spread
    return gradients, hessian
