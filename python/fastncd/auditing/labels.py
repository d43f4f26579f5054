"""Finding wrong labels: each row is judged by models that saw neither it nor its duplicates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastncd._base.arrays import Floats, Ints
from fastncd._base.texts import Text
from fastncd.reporting.stages import Advance, equal_parts
from fastncd.scoring.folds import assign_folds, fold_splits

_FOLDS = 5
# The most (row, class) probabilities that are held at once.
_BLOCK = 1 << 21


@dataclass(frozen=True)
class Suggestions:
    """For each row, the likeliest class but its own, and the log odds of that against its own.

    The log odds are NaN for a row that no model could judge, since none had seen its class.
    """

    codes: Ints
    log_odds: Floats


def suggest_labels(
    make_model: Callable[[], Any],
    texts: list[Text],
    codes: Ints,
    groups: Ints,
    seed: int,
    advance: Advance,
) -> Suggestions:
    """Cross-validate. Duplicates, which share a number in `groups`, are held out together."""
    found = Suggestions(codes.copy(), np.full(len(codes), np.nan))
    splits = fold_splits(np.arange(len(codes)), assign_folds(codes, groups, _FOLDS, seed))
    for (train, held_out), part in zip(splits, equal_parts(advance, len(splits)), strict=True):
        known = np.unique(codes[train])
        if len(known) > 1:
            model = make_model().fit([texts[row] for row in train], codes[train])
            judged, size = held_out[np.isin(codes[held_out], known)], _BLOCK // len(known)
            for start in range(0, len(judged), size):
                rows = judged[start : start + size]
                logs = np.log(np.maximum(model.predict_proba([texts[row] for row in rows]), 1e-300))
                own_cells = np.arange(len(rows)), known.searchsorted(codes[rows])
                own, logs[own_cells] = logs[own_cells], -np.inf
                found.codes[rows] = known[logs.argmax(axis=1)]
                found.log_odds[rows] = logs.max(axis=1) - own
        part(1)
    return found
