"""Fitting the few numbers that make the mixture's probabilities match its held-out accuracy."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from fastncd._base.arrays import Floats, Ints, softmax
from fastncd._base.labels import Codes
from fastncd.class_models.doubt import Prior
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.model import Calibration
from fastncd.class_models.mixture.softmax import Choices

# A low lead may cost held-out texts this much confidence on average: at most this share of their
# error rate, and at most this much in all.
_DOUBT_PER_ERROR, _MAX_MEAN_DOUBT = 0.25, 0.02
# The bounds of the log of the scale at the usual lead, of the power, and of the noise.
_BOUNDS = (-8, 4), (-0.5, 1), (1e-5, 0.99)
# The standard deviation of the first two under their prior.
_DEVIATION = 0.4
# The prior on the share of random labels is worth this many texts without one.
_CLEAN_TEXTS = 10
# The values that the concentration of `Repeats` is chosen from. A tie goes to the first.
_CONCENTRATIONS = 1.0, 0.3, 2.0, 4.0, 8.0


def leads_of(scores: Floats, choices: Choices) -> tuple[Floats, Codes]:
    """Each held-out text's lead, and its likeliest class."""
    cells = np.arange(len(scores)), _best(scores, choices)
    means = np.average(scores, axis=1, weights=np.exp(choices.offsets))
    return scores[cells] - means, choices.classes[cells]


def mean_lead_doubt(winners: Codes, choices: Choices, n_classes: int) -> float:
    """The confidence that low leads may cost the held-out texts on average."""
    errors = float(np.mean(winners != choices.classes[:, 0]))
    # Between two classes, the lead says nothing that the confidence does not.
    return min(_DOUBT_PER_ERROR * errors, _MAX_MEAN_DOUBT) * (n_classes - 2) / n_classes


def fit_calibration(
    scores: Floats, choices: Choices, leads: Floats, doubts: Floats, prior: Prior
) -> tuple[Calibration, Floats]:
    """The calibration under which confidence best predicts which held-out texts are right.

    Also returns about the probability that it gives each text's true class.
    """
    rows, best = np.arange(len(scores)), _best(scores, choices)
    usual, floors = float(np.median(leads)), prior.floors[choices.classes[rows, best]]

    def calibration(point: Floats) -> Calibration:
        level, power, noise = point.tolist()
        return Calibration(float(np.exp(level)) / (1 + usual) ** power, power, noise)

    def probabilities(point: Floats) -> tuple[Floats, Floats]:
        """The probabilities of the likeliest class and of the true one."""
        tried = calibration(point)
        found = softmax(tried.scales(leads) * scores + choices.offsets)
        parts = np.minimum(doubts + (1 - doubts) * tried.noise, 1 - 1e-6)
        confidence = found[rows, best] - parts * np.maximum(found[rows, best] - floors, 0)
        other = (1 - parts) * found[:, 0] + parts * prior.shares[choices.classes[:, 0]]
        return confidence, np.where(best == 0, confidence, other)

    def loss(point: Floats) -> float:
        confidence = probabilities(point)[0]
        likelihoods = np.where(best == 0, confidence, 1 - confidence).clip(1e-12)
        penalty = point[:2] @ point[:2] / (2 * _DEVIATION**2) - _CLEAN_TEXTS * np.log1p(-point[2])
        return float(penalty - choices.sample_weight @ np.log(likelihoods))

    point = minimize(loss, np.array([0, 0, 0.01]), bounds=_BOUNDS, tol=1e-5).x
    return calibration(point), probabilities(point)[1]


def _best(scores: Floats, choices: Choices) -> Ints:
    """The position of each text's likeliest candidate. A tie goes against the true class."""
    allowed = np.where(np.isfinite(choices.offsets), scores, -np.inf)
    return np.asarray(scores.shape[1] - 1 - allowed[:, ::-1].argmax(axis=1))


def choose_concentration(examples: Examples, rows: Ints, true_probabilities: Floats) -> float:
    """The concentration under which the label counts of the held-out `rows` are likeliest.

    The counts of one text follow a Dirichlet-multinomial distribution around its probabilities.
    """
    # The cap keeps the differences of the log gamma function precise.
    counts, groups = np.minimum(examples.counts[rows], 1e6), examples.groups[rows]
    totals = np.bincount(groups, counts)
    repeated, totals = totals[groups] >= 2, totals[totals >= 2]

    def log_likelihood(concentration: float) -> float:
        alphas = concentration * true_probabilities[repeated]
        by_label = gammaln(counts[repeated] + alphas) - gammaln(alphas)
        by_text = gammaln(totals + concentration) - gammaln(concentration)
        return float(by_label.sum() - by_text.sum())

    return max(_CONCENTRATIONS, key=log_likelihood)
