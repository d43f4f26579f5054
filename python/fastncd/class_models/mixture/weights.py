"""Learning the mixture's weights from held-out training texts, starting from built-in ones."""

import functools
import json
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from fastncd._base.labels import Codes
from fastncd.class_models.base import Floats
from fastncd.class_models.mixture.calibration import fit_calibration
from fastncd.class_models.mixture.evidence import N_FEATURES, Evidence
from fastncd.class_models.mixture.softmax import Features, fit_softmax

_FOLDS = 10
# More held-out texts, (text, class) pairs or bytes than this would barely move the weights.
_MAX_TEXTS = 6_000
_MAX_PAIRS = 600_000
_MAX_BYTES = 8_000_000
# Only the commonest classes get a bias: the others have too few held-out texts to set one.
_MAX_BIASES = 256

# How firmly a weight is held at its built-in value, in units of its feature's spread.
# It falls from the first toward the second as held-out texts grow from a hundred to thousands.
_FIRM, _LOOSE = 500.0, 10.0
# All weights may also grow or shrink together, by about this share. That is what a few examples
# can teach, and what calibration needs.
_FREEDOM = 0.3
_BIAS_FIRMNESS = 1.0
# The calibration when no text can be held out: the built-in weights then deserve half their trust.
_UNTESTED = -0.7, 0.0


class Learned(NamedTuple):
    """A weight for each feature, a bias for each class, and the calibration of the scores."""

    weights: Floats
    biases: Floats
    calibration: Floats


@functools.cache
def built_in() -> tuple[Floats, Floats]:
    """The weights that suit most corpora, and each feature's usual spread between classes."""
    saved = json.loads((files("fastncd.class_models.mixture") / "built_in.json").read_bytes())
    return np.array(saved["weights"]), np.array(saved["spreads"])


def learn_weights(evidence: Evidence, threads: int) -> Learned:
    """Learn from held-out texts. The texts of `evidence` must be in a random order."""
    # A class with one text has none to spare. It is no rival either, or it would always be wrong.
    rivals = np.bincount(evidence.codes, minlength=evidence.n_classes) > 1
    rows = _sample(evidence, np.flatnonzero(rivals[evidence.codes]))
    if rivals.sum() < 2 or not len(rows):
        return Learned(built_in()[0].copy(), np.zeros(evidence.n_classes), np.array(_UNTESTED))

    truth = evidence.codes[rows]
    features = np.empty((len(rows), evidence.n_classes, N_FEATURES), np.float32)
    folds = _ranks_within_class(truth) % _FOLDS
    for fold in np.unique(folds):
        features[folds == fold] = centred(evidence.held_out_features(rows[folds == fold], threads))
    # BLAS rounds differently on different numbers of threads.
    with threadpool_limits(1, user_api="blas"):
        return _fit(features, truth, rivals)


def _fit(features: Features, truth: Codes, rivals: NDArray[np.bool_]) -> Learned:
    weights, usual_spreads = built_in()
    counts = np.bincount(truth)
    biased = (-counts).argsort(kind="stable")[: min(_MAX_BIASES, np.count_nonzero(counts))]
    firmness = _LOOSE + _FIRM / (1 + len(truth) / 100)
    variances = 1 / (firmness * (usual_spreads**2 + spreads(features) ** 2) / 2)
    covariance = np.diag(variances) + _FREEDOM**2 * np.outer(weights, weights)
    fitted, scores = fit_softmax(
        features,
        truth,
        np.where(rivals, 0, -np.inf),
        biased,
        np.concatenate([weights, np.zeros(len(biased))]),
        block_diag(np.linalg.inv(covariance), _BIAS_FIRMNESS * np.eye(len(biased))),
    )
    biases = np.zeros(len(rivals))
    biases[biased] = fitted[N_FEATURES:]
    calibration = fit_calibration(scores, truth, np.flatnonzero(rivals))
    return Learned(fitted[:N_FEATURES], biases, calibration)


def centred(features: Features) -> Features:
    """Take out, in place, what all classes share: a softmax ignores it, and it costs precision."""
    features -= features.mean(axis=1, keepdims=True)
    return features


def spreads(features: Features) -> Floats:
    """The root mean square of each centred feature, kept above zero."""
    squares = np.einsum("tcf,tcf->tf", features, features).mean(axis=0, dtype=np.float64)
    return np.asarray(np.sqrt(squares / features.shape[1] + 1e-6))


def _sample(evidence: Evidence, rows: Codes) -> Codes:
    """The first of `rows` that the limits allow, passing over any text that would use them up."""
    sizes = np.fromiter(map(len, evidence.texts), np.int64, len(evidence.texts))
    rows = rows[sizes[rows] <= _MAX_BYTES // 20][
        : min(_MAX_TEXTS, _MAX_PAIRS // evidence.n_classes)
    ]
    return rows[sizes[rows].cumsum() <= _MAX_BYTES]


def _ranks_within_class(codes: Codes) -> Codes:
    """Folds made from these take a text from every class alike, so sizes give no label away."""
    order = codes.argsort(kind="stable")
    ranks = np.empty_like(codes)
    ranks[order] = np.arange(len(codes)) - codes[order].searchsorted(codes[order])
    return ranks
