"""Learning the mixture's weights from held-out training texts, starting from built-in ones."""

import functools
import json
from importlib.resources import files

import numpy as np
from scipy.linalg import block_diag

from fastncd._class_models import Floats
from fastncd._labels import Codes
from fastncd.mixture.evidence import N_FEATURES, Evidence
from fastncd.mixture.softmax import Features, fit_softmax

_FOLDS = 10
# More held-out texts, (text, class) pairs or bytes than this would barely move the weights.
_MAX_TEXTS = 6_000
_MAX_PAIRS = 600_000
_MAX_BYTES = 8_000_000
# Only the commonest classes get a bias: the others have too few held-out texts to set one.
_MAX_BIASES = 256

# How firmly a weight is held at its built-in value, in units of its feature's spread.
_FIRMNESS = 30.0
# All weights may also grow or shrink together, by about this share. That is what a few examples
# can teach, and what calibration needs.
_FREEDOM = 0.3
_BIAS_FIRMNESS = 4.0


@functools.cache
def built_in() -> tuple[Floats, Floats]:
    """The weights that suit most corpora, and each feature's usual spread between classes."""
    saved = json.loads((files("fastncd.mixture") / "built_in.json").read_bytes())
    return np.array(saved["weights"]), np.array(saved["spreads"])


def learn_weights(evidence: Evidence, threads: int) -> tuple[Floats, Floats]:
    """A weight for each feature and a bias for each class. The texts must be in a random order."""
    weights, usual_spreads = built_in()
    biases = np.zeros(evidence.n_classes)
    # A class with one text has none to spare. It is no rival either, or it would always be wrong.
    rivals = np.bincount(evidence.codes, minlength=evidence.n_classes) > 1
    rows = _sample(evidence, np.flatnonzero(rivals[evidence.codes]))
    if rivals.sum() < 2 or not len(rows):
        return weights.copy(), biases

    truth = evidence.codes[rows]
    features = np.empty((len(rows), evidence.n_classes, N_FEATURES), np.float32)
    folds = _ranks_within_class(truth) % _FOLDS
    for fold in np.unique(folds):
        features[folds == fold] = centred(evidence.held_out_features(rows[folds == fold], threads))

    counts = np.bincount(truth)
    biased = (-counts).argsort(kind="stable")[: min(_MAX_BIASES, np.count_nonzero(counts))]
    variances = 1 / (_FIRMNESS * (usual_spreads**2 + spreads(features) ** 2) / 2)
    covariance = np.diag(variances) + _FREEDOM**2 * np.outer(weights, weights)
    fitted = fit_softmax(
        features,
        truth,
        np.where(rivals, 0, -np.inf),
        biased,
        np.concatenate([weights, np.zeros(len(biased))]),
        block_diag(np.linalg.inv(covariance), _BIAS_FIRMNESS * np.eye(len(biased))),
    )
    biases[biased] = fitted[N_FEATURES:]
    return fitted[:N_FEATURES], biases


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
