"""Judging every training label by a mixture that did not see its text, for an audit.

Fitting a classifier on each fold would cross-validate within each fold too, and its probabilities
have a floor that hides how unlikely a label is. Here each fold takes one training.
"""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._base.memory import check_memory
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.held_out import N_FEATURES, describe, make_trainer
from fastncd.class_models.mixture.softmax import Choices
from fastncd.class_models.mixture.training import START_BOOSTS, fit_weights

# The features' weights are fitted on at most this many texts.
_MAX_TEXTS = 10_000
# Wrong labels would distort those weights, so they are fitted a second time without the texts for
# which another class is this many times as probable as the label.
_OUTLIER_ODDS = 50
# About how many classes the trainer describes for each text.
_CANDIDATES = 20


def best_other_classes(
    texts: list[bytes], codes: Ints, folds: Ints, threads: int, progress: Callable[[float], object]
) -> tuple[Ints, Floats]:
    """For each row, the likeliest class but its own, and the log odds of that against its own.

    Equal texts must share a fold. The log odds are NaN if the other folds lack the row's class, or
    have no other class. `progress` is called with the share of the work that is done.
    """
    examples = Examples.merge(texts, codes, np.ones(len(texts)), int(codes.max()) + 1)
    numbers = {
        pair: i for i, pair in enumerate(zip(examples.texts, examples.codes.tolist(), strict=True))
    }
    example_of = np.array([numbers[pair] for pair in zip(texts, codes.tolist(), strict=True)])
    example_folds = np.empty(len(numbers), np.intp)
    example_folds[example_of] = folds

    others, log_odds = examples.codes.astype(np.intp), np.full(len(numbers), np.nan)
    if held := _hold_out(examples, example_folds, threads, progress):
        rows, choices = held
        in_sample = rows.argsort().argsort() < _MAX_TEXTS
        leads = _leads_over_label(choices, in_sample, examples.n_classes)
        if (plausible := in_sample & (leads.max(axis=1) < np.log(_OUTLIER_ODDS))).any():
            leads = _leads_over_label(choices, plausible, examples.n_classes)
        others[rows] = choices.classes[np.arange(len(rows)), 1 + leads.argmax(axis=1)]
        log_odds[rows] = leads.max(axis=1)
    return others[example_of], log_odds[example_of]


def _hold_out(
    examples: Examples, folds: Ints, threads: int, progress: Callable[[float], object]
) -> tuple[Ints, Choices] | None:
    """The examples that can be judged, and their features under a model of the other folds."""
    # A fold's texts have a margin for every class, and all texts keep their candidates' features.
    margins = int(np.bincount(folds).max()) * examples.n_classes
    features = len(folds) * min(examples.n_classes, _CANDIDATES) * N_FEATURES
    check_memory(4 * (margins + 2 * features), "checking the labels", "Audit a part of the rows")
    trainer, n_folds = make_trainer(examples, START_BOOSTS[0]), int(folds.max()) + 1
    judged, parts = [], []
    for fold in range(n_folds):
        rows = np.flatnonzero(folds == fold)
        known = np.bincount(examples.codes[folds != fold], minlength=examples.n_classes) > 0
        if len(rows) and known.sum() > 1:
            choices = describe(trainer, examples, rows, threads)
            choices.offsets[~known[choices.classes]] = -np.inf
            usable = known[choices.classes[:, 0]] & known[choices.classes[:, 1:]].any(axis=1)
            judged.append(rows[usable])
            # Copies of a text count once, or a wrong label that is repeated would skew the weights.
            parts.append(choices._replace(sample_weight=np.ones(len(rows))).take(usable))
        progress((fold + 1) / n_folds)
    del trainer  # Joining the parts doubles their memory, so the trainer's is freed first.
    if not any(map(len, judged)):
        return None
    return np.concatenate(judged), Choices(*map(np.concatenate, zip(*parts, strict=True)))


def _leads_over_label(choices: Choices, fit_on: Mask, n_classes: int) -> Floats:
    """Each other candidate's score less the label's, with weights fitted on some of the texts."""
    # BLAS rounds differently on different numbers of threads.
    with threadpool_limits(1, user_api="blas"):
        weights, biases, _ = fit_weights(choices.take(fit_on), n_classes)
        scores = choices.features @ weights.astype(np.float32) + biases[choices.classes]
    scores[np.isinf(choices.offsets)] = -np.inf
    return np.asarray(scores[:, 1:] - scores[:, :1])
