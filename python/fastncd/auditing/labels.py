"""Finding wrong labels: each row is judged by a model that saw neither it nor its near-copies.

A model favours its large classes, so its held-out scores are calibrated again, with the same weight
for every class.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastncd._base.arrays import Floats, Ints, Mask, softmax
from fastncd._base.labels import Targets
from fastncd._base.ranking import BLOCK, top_columns
from fastncd._base.texts import Text
from fastncd.reporting.stages import Advance
from fastncd.scoring.folds import assign_folds, fold_splits

# A class with fewer texts, not counting near-copies, is too small to judge.
_MIN_TEXTS = 5
# Three folds take half the time of five, and on many rows they still leave enough to learn from.
_FOLDS, _FOLDS_IF_MANY, _MANY_ROWS = 5, 3, 50_000
# Each row keeps the scores of its label and of this many other classes.
_RIVALS = 15
# Calibration expects this share of wrong labels, so that they do not distort it.
_NOISE = 0.05
_ROWS_CALIBRATED_PER_CLASS = 300
_LEAST_PROBABILITY = 1e-9
# A label is suspect only if another is at least this many times as probable.
_MIN_ODDS = 4
# A wrong label loses to many classes, and a right one on a hard text to one or two. A temperature
# above 1 lets more of the rivals count.
_TEMPERATURE = 2.5


def suggest_labels(
    estimator: Any, texts: Sequence[Text], y: Targets, groups: Ints, seed: int, advance: Advance
) -> tuple[Ints, Floats]:
    """For each row, the likeliest class but its own, and the probability that its label is wrong.

    The rows of one of the `groups` are held out together. The probability is 0 unless that class is
    far likelier than the label, and NaN if the label's class is too small to judge or the only one.
    """
    sizes = np.bincount(np.unique([y.codes, groups], axis=1)[0])
    folds = assign_folds(
        y.codes, groups, _FOLDS_IF_MANY if len(texts) > _MANY_ROWS else _FOLDS, seed
    )
    others, wrong = y.codes.copy(), np.full(len(texts), np.nan)
    if blocks := list(_held_out(estimator, texts, y, folds, sizes[y.codes] >= _MIN_TEXTS, advance)):
        rows, classes, scores = map(np.concatenate, zip(*blocks, strict=True))
        log_odds = _calibrated(classes, scores, len(sizes))
        best = np.arange(len(rows)), 1 + log_odds[:, 1:].argmax(axis=1)
        # The more classes there are, the more often one of them beats a right label by chance.
        suspect = log_odds[best] >= np.log(max(_MIN_ODDS, len(sizes) / 2))
        others[rows] = classes[best]
        wrong[rows] = suspect * (1 - softmax(log_odds / _TEMPERATURE)[:, 0])
    return others, wrong


def _held_out(
    estimator: Any, texts: Sequence[Text], y: Targets, folds: Ints, wanted: Mask, advance: Advance
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Blocks of rows, their classes (the label, then its rivals) and those classes' scores."""
    from sklearn.base import clone

    splits, size = fold_splits(np.arange(len(texts)), folds), BLOCK // len(y.classes)
    for done, (train, held_out) in enumerate(splits, 1):
        known = np.unique(y.codes[train])
        judged = held_out[wanted[held_out] & np.isin(y.codes[held_out], known)]
        if len(known) > 1 and len(judged):
            model = clone(estimator).fit([texts[row] for row in train], y.classes[y.codes[train]])
            for rows in np.split(judged, range(size, len(judged), size)):
                scores = np.full((len(rows), len(y.classes)), -np.inf)
                scores[:, known] = _scores(model, [texts[row] for row in rows])
                cells = np.arange(len(rows)), y.codes[rows]
                own, scores[cells] = scores[cells], -np.inf
                rivals, values = top_columns(scores, _RIVALS)
                yield rows, np.c_[y.codes[rows], rivals], np.c_[own, values]
        advance(done / len(splits))


def _scores(model: Any, texts: list[Text]) -> Any:
    # Probabilities have a floor, which hides how unlikely a label is.
    if not hasattr(model, "decision_function"):
        return np.log(np.maximum(model.predict_proba(texts), _LEAST_PROBABILITY))
    scores = model.decision_function(texts)
    return scores if scores.ndim == 2 else np.c_[-scores, scores]


def _calibrated(classes: Ints, scores: Floats, n_classes: int) -> Floats:
    """Each class's log odds against the label, by one scale and a bias for each class."""
    from scipy.optimize import minimize

    absent = np.where(np.isfinite(scores), 0, -np.inf)
    leads = np.nan_to_num(scores - scores[:, :1], neginf=0)
    leads /= leads[absent == 0].std() or 1
    counts = np.bincount(classes[:, 0])[classes[:, 0]]
    rows = np.random.default_rng(0).random(len(counts)) < _ROWS_CALIBRATED_PER_CLASS / counts
    x, codes, missing = leads[rows], classes[rows], absent[rows]
    weights = 1 / np.bincount(codes[:, 0])[codes[:, 0]]
    weights /= weights.mean()

    def loss(values: Floats) -> tuple[float, Floats]:
        slopes = softmax(values[-1] * x + values[codes] + missing)
        likelihoods = (1 - _NOISE) * slopes[:, 0] + _NOISE / n_classes
        trust = weights * (1 - _NOISE) * slopes[:, 0] / likelihoods
        slopes[:, 0] -= 1
        slopes *= trust[:, None]
        gradient = np.bincount(codes.ravel(), slopes.ravel(), n_classes + 1)
        gradient[-1] = (slopes * x).sum()
        # A weak penalty keeps the values finite where the classes are told apart without error.
        penalty = 0.01 * values
        return (penalty * values).sum() / 2 - (
            weights * np.log(likelihoods)
        ).sum(), gradient + penalty

    values = minimize(loss, np.zeros(n_classes + 1), method="L-BFGS-B", jac=True).x
    # The biases only ever speak for a label. Otherwise a small class would claim the rows of a
    # large one that resemble it by chance.
    biases = np.minimum(values[classes] - values[classes[:, :1]], 0)
    return np.asarray(max(values[-1], 0) * leads + biases + absent)
