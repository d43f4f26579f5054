"""Finding wrong labels: each row is judged by a model that saw neither it nor its duplicates."""

from typing import Any, NamedTuple

import numpy as np

from fastncd._base.arrays import Floats, Ints
from fastncd.methods import find_method, make_method
from fastncd.reporting.stages import Advance
from fastncd.scoring.confidence import MAX_PROBABILITIES
from fastncd.scoring.folds import assign_folds, decoded, fold_splits

# Three folds take half the time of five, and on many rows they still leave enough to learn from.
_FOLDS, _FOLDS_IF_MANY, _MANY_ROWS = 5, 3, 50_000


class Suggestions(NamedTuple):
    """For each row, the likeliest class but its own, and the log odds of that against its own.

    The log odds are NaN for a row that no model could judge, since none had seen its class.
    """

    codes: Ints
    log_odds: Floats


def suggest_labels(
    method: Any,
    texts: list[bytes],
    codes: Ints,
    groups: Ints,
    seed: int,
    threads: int,
    advance: Advance,
) -> Suggestions:
    """Cross-validate `method`. Duplicates share a number in `groups`, and are held out together."""
    folds = assign_folds(codes, groups, _FOLDS_IF_MANY if len(codes) > _MANY_ROWS else _FOLDS, seed)
    if not isinstance(method, str):
        return _by_fitting_each_fold(method, texts, codes, folds, advance)
    if find_method(method).name != "mixture":
        model = make_method(method, n_jobs=threads)
        return _by_fitting_each_fold(model, texts, codes, folds, advance)

    from fastncd.class_models.mixture.cross_validation import best_other_classes

    return Suggestions(*best_other_classes(texts, codes, folds, threads, advance))


def _by_fitting_each_fold(
    estimator: Any, texts: list[bytes], codes: Ints, folds: Ints, advance: Advance
) -> Suggestions:
    from sklearn.base import clone

    found = Suggestions(codes.copy(), np.full(len(codes), np.nan))
    splits = fold_splits(np.arange(len(codes)), folds)
    for done, (train, held_out) in enumerate(splits, 1):
        known = np.unique(codes[train])
        if len(known) > 1:
            model = clone(estimator).fit([decoded(texts[row]) for row in train], codes[train])
            judged = held_out[np.isin(codes[held_out], known)]
            size = MAX_PROBABILITIES // len(known)
            for start in range(0, len(judged), size):
                rows = judged[start : start + size]
                probabilities = model.predict_proba([decoded(texts[row]) for row in rows])
                logs = np.log(np.maximum(probabilities, 1e-300))
                own_cells = np.arange(len(rows)), known.searchsorted(codes[rows])
                own, logs[own_cells] = logs[own_cells], -np.inf
                found.codes[rows] = known[logs.argmax(axis=1)]
                found.log_odds[rows] = logs.max(axis=1) - own
        advance(done / len(splits))
    return found
