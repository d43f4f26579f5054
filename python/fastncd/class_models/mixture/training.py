"""Training a mixture: weighing its sources of evidence on held-out texts, and calibrating it."""

import functools
import json
from importlib.resources import files

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from fastncd import _native
from fastncd._base.arrays import Floats
from fastncd.class_models.doubt import Prior
from fastncd.class_models.mixture.calibration import (
    choose_concentration,
    fit_calibration,
    leads_of,
    mean_lead_doubt,
)
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.held_out import (
    LOG_SIZE,
    MARGIN,
    N_FEATURES,
    HeldOutChoices,
    hold_out,
    log_sizes,
    make_trainer,
)
from fastncd.class_models.mixture.model import Calibration, Mixture
from fastncd.class_models.mixture.neighbors import Neighbors, unsettled
from fastncd.class_models.mixture.outliers import (
    DoubtCurve,
    familiarity_threshold,
    lead_threshold,
    log_familiarity,
)
from fastncd.class_models.mixture.repeats import Repeats
from fastncd.class_models.mixture.softmax import Choices, fit_softmax

#: The features whose weights may not be negative, so that resembling a class never counts against
#: it. The first view of each kind of phrase is free: it discounts phrases that classes share.
NON_NEGATIVE = np.array([i for i in range(MARGIN) if i % _native.PhraseTrainer.VIEWS] + [MARGIN])

# The most bytes of a table, and the share of its weights' importance that pruning may drop anyway.
_COMPACT_LIMITS = 8_500_000, 4e-4
_FULL_LIMITS = 100_000_000, 5e-5

# The extra weight of a text's first words is chosen from these. The first is the default.
START_BOOSTS = 2.0, 0.0, 8.0
# The choice is made on at most this many texts and bytes, and not on fewer than the least number.
_SAMPLE_TEXTS, _SAMPLE_BYTES, _LEAST_SAMPLE_TEXTS = 4_000, 4_000_000, 200

# Only the commonest classes get a bias: the others have too few held-out texts to set one.
_MAX_BIASES = 64
_BIAS_PRECISION = 1.0
# The prior precision of a weight around its built-in value, in units of its feature's spread. It is
# the minimum plus an extra, which is halved at a hundred held-out texts and then fades.
_EXTRA_PRECISION, _MIN_PRECISION = 300.0, 10.0
# All weights may also grow or shrink together, by about this share. A few examples can teach that.
_COMMON_DEVIATION = 0.3

# The prior mean and standard deviation of the weights of the neighbour stage.
_NEIGHBOR_WEIGHTS = np.array([0.9, 0.0, 0.0, 0.3, 0.03])
_NEIGHBOR_DEVIATIONS = np.array([0.1, 1.0, 2.0, 0.3, 0.1])

# The final model is trained on more texts than the held-out ones were, and is right more often.
_FINAL_SHARPENING = 1.05
# The calibration when no text can be held out to test the built-in weights.
_UNTESTED = Calibration(0.6, 0.0, 0.0)
# Log odds that stand for a probability of zero.
_NEVER = -1e5


@functools.cache
def built_in() -> tuple[Floats, Floats]:
    """The weights that suit most corpora, and each feature's usual spread between classes.

    ``benches/built_in_weights.py`` fits them and writes the file.
    """
    saved = json.loads((files("fastncd.class_models.mixture") / "built_in.json").read_bytes())
    return np.array(saved["weights"]), np.array(saved["spreads"])


def train(examples: Examples, factors: Floats, compact: bool, threads: int) -> Mixture:
    """Train a mixture whose probabilities are shifted by the classes' `factors`."""
    # BLAS rounds differently on different numbers of threads.
    with threadpool_limits(1, user_api="blas"):
        return _train(examples, factors, compact, threads)


def _train(examples: Examples, factors: Floats, compact: bool, threads: int) -> Mixture:
    n_classes, start_boost = examples.n_classes, _choose_start_boost(examples, threads)
    trainer = make_trainer(examples, start_boost)
    held = hold_out(trainer, examples, threads)
    weights, biases = built_in()[0], np.zeros(n_classes)
    if held is not None:
        weights, biases, scores = fit_weights(held.choices, n_classes)
    limits = _COMPACT_LIMITS if compact else _FULL_LIMITS
    table, intercepts, familiarities = trainer.finish(weights[:LOG_SIZE].tolist(), *limits, threads)
    del trainer  # Its matrix is the largest thing in memory.
    biases += intercepts + weights[LOG_SIZE] * log_sizes(examples)
    logs = log_familiarity(familiarities.astype(np.float64))
    familiarity = familiarity_threshold(logs, examples.codes, n_classes)

    neighbors = None if compact else Neighbors(examples.texts, examples.codes, n_classes, threads)
    neighbor_weights, calibration, concentration = _NEIGHBOR_WEIGHTS, _UNTESTED, 1.0
    lead = DoubtCurve(np.full(n_classes, _NEVER), 1.0)
    if held is not None:
        leads, winners = leads_of(scores, held.choices)
        lead = lead_threshold(
            leads, winners, n_classes, mean_lead_doubt(winners, held.choices, n_classes)
        )
        if neighbors is not None:
            neighbor_weights = _fit_neighbor_weights(neighbors, held, scores, threads)
        unfamiliar = familiarity.doubts(logs[held.rows], winners)
        doubts = 1 - (1 - unfamiliar) * (1 - lead.doubts(leads, winners))
        calibration, true_probabilities = fit_calibration(
            scores, held.choices, leads, doubts, _prior(examples, 1.0)
        )
        calibration = calibration._replace(scale=_FINAL_SHARPENING * calibration.scale)
        concentration = choose_concentration(examples, held.rows, true_probabilities)
    return Mixture(
        _native.PhraseTable(table, n_classes, start_boost),
        start_boost,
        biases,
        neighbors,
        neighbor_weights,
        calibration,
        # A class all of whose rows weigh nothing is never predicted.
        np.where(examples.sizes() > 0, np.log(factors), _NEVER),
        familiarity,
        lead,
        _prior(examples, factors),
        Repeats.of(examples, factors, concentration),
    )


def _prior(examples: Examples, factors: Floats | float) -> Prior:
    sizes = np.bincount(examples.codes, examples.weights(), examples.n_classes) * factors
    return Prior(sizes / sizes.sum())


def _choose_start_boost(examples: Examples, threads: int) -> float:
    """The start boost under which a quick model, of words alone, does best on held-out texts."""
    within = examples.lengths().cumsum().searchsorted(_SAMPLE_BYTES)
    sample = examples.first(min(_SAMPLE_TEXTS, int(within)))
    if len(sample.texts) < _LEAST_SAMPLE_TEXTS:
        return START_BOOSTS[0]

    def loss(start_boost: float) -> float:
        held = hold_out(make_trainer(sample, start_boost, words_only=True), sample, threads)
        if held is None:
            return 0.0
        features, _, offsets, sample_weight = choices = held.choices
        # The sum of the savings under each view, and the margin.
        savings = features[..., :MARGIN].reshape(*offsets.shape, -1, _native.PhraseTrainer.VIEWS)
        choices = choices._replace(features=np.dstack([savings.sum(axis=2), features[..., MARGIN]]))
        width = choices.features.shape[2]
        no_biases, margin = np.empty(0, np.intp), np.array([width - 1])
        scores = fit_softmax(choices, no_biases, np.zeros(width), np.eye(width), margin)[1]
        return float(-sample_weight @ log_softmax(scores + offsets, axis=1)[:, 0])

    return min(START_BOOSTS, key=loss)


def fit_weights(choices: Choices, n_classes: int) -> tuple[Floats, Floats, Floats]:
    """The features' weights, the classes' biases, and the held-out scores."""
    weights, usual_spreads = built_in()
    counts = np.bincount(choices.classes[:, 0])
    biased = (-counts).argsort(kind="stable")[: min(_MAX_BIASES, np.count_nonzero(counts))]
    precision = _MIN_PRECISION + _EXTRA_PRECISION / (1 + len(choices.classes) / 100)
    # A feature's squared spread is taken as the mean of the usual one and the present one.
    variances = 2 / (precision * (usual_spreads**2 + spreads(choices) ** 2))
    covariance = np.diag(variances) + _COMMON_DEVIATION**2 * np.outer(weights, weights)
    fitted, scores = fit_softmax(
        choices,
        biased,
        np.concatenate([weights, np.zeros(len(biased))]),
        block_diag(np.linalg.inv(covariance), _BIAS_PRECISION * np.eye(len(biased))),
        NON_NEGATIVE,
    )
    biases = np.zeros(n_classes)
    biases[biased] = fitted[N_FEATURES:]
    return fitted[:N_FEATURES], biases, scores


def spreads(choices: Choices) -> Floats:
    """The root mean square of each feature, kept above zero."""
    features = choices.features
    squares = np.einsum("tcf,tcf->tf", features, features).mean(axis=0, dtype=np.float64)
    return np.asarray(np.sqrt(squares / features.shape[1] + 1e-6))


def _fit_neighbor_weights(
    neighbors: Neighbors, held: HeldOutChoices, scores: Floats, threads: int
) -> Floats:
    """The weights of the neighbour stage. The held-out `scores` are updated with its results."""
    unsettled_rows = unsettled(scores + held.choices.offsets)
    if not unsettled_rows.any():
        return _NEIGHBOR_WEIGHTS
    choices = held.choices.take(unsettled_rows)
    features = neighbors.held_out_features(
        held.rows[unsettled_rows], held.folds, choices.classes, threads
    )
    weights, scores[unsettled_rows] = fit_softmax(
        choices._replace(
            features=np.dstack([scores[unsettled_rows], *features]).astype(np.float32)
        ),
        np.empty(0, np.intp),
        _NEIGHBOR_WEIGHTS,
        np.diag(_NEIGHBOR_DEVIATIONS**-2),
        np.arange(len(_NEIGHBOR_WEIGHTS)),
    )
    return weights
