"""Fitting a method and predicting with it, on each split, a tuning grid or a few rows a class."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from fastncd._base.arrays import Ints, rank_within_class
from fastncd.baselines import set_model_parameters
from fastncd.comparison.candidates import Candidate
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.neighbors import CurveCounter
from fastncd.comparison.records import KCurves, Setting, ShotScore
from fastncd.reporting.stages import Advance, as_report, equal_parts
from fastncd.scoring.scores import class_numbers, score

_TUNING_FOLDS = 3
_MAX_ROWS_PER_DRAW = 1_000
# Rows are predicted in blocks of at most this many, which bounds the memory of their neighbours.
_BLOCK = 4_096


@dataclass
class Trial:
    """A method's predictions for the scored rows, and its seconds over all splits."""

    predicted: csr_matrix = None
    fitting: float = 0.0
    predicting: float = 0.0
    setting: Setting = field(default_factory=dict)
    k_curves: KCurves | None = None
    shots: list[ShotScore] = field(default_factory=list)


def try_majority(data: Dataset) -> Trial:
    """Always predict the commonest training class; of equals, the first to appear."""
    # Sizes are counted over all folds: without its own fold, a row's class would seem rarer.
    codes, rows = data.targets.codes, np.arange(len(data.scored))
    commonest, shape = codes[data.class_sizes[codes].argmax()], (len(rows), len(data.classes))
    return Trial(csr_matrix((np.ones_like(rows), (rows, np.full_like(rows, commonest))), shape))


def try_method(candidate: Candidate, data: Dataset, upper_bound: bool, advance: Advance) -> Trial:
    """Fit on each split, unless the method is fitted already, and predict the split's test rows."""
    trial, model, as_it_is, blocks = Trial(), candidate.estimator, candidate.is_fitted, []
    counter = CurveCounter(min(len(train) for train, _ in data.splits))
    parts = equal_parts(advance, len(data.splits))
    for (train, test), part in zip(data.splits, parts, strict=True):
        if not as_it_is:
            started = perf_counter()
            model, trial.setting = _fit(candidate, data, train)
            trial.fitting += perf_counter() - started
        pieces = np.array_split(test, -(-len(test) // _BLOCK))
        for rows, searched in zip(pieces, equal_parts(part, len(pieces)), strict=True):
            texts, started, ballots = data.texts_at(rows, original=as_it_is), perf_counter(), None
            if candidate.votes and not data.several:
                k = model.n_neighbors_
                ballots = model.ballots(texts, max(k, *counter.ks), progress=as_report(searched))
                labels = model.classes_[model.count_votes(ballots, k).winners]
            else:
                labels = model.predict(texts)
            trial.predicting += perf_counter() - started
            blocks.append(data.encode(labels, len(rows)))
            if ballots is not None:
                truth = class_numbers(model.classes_.tolist(), data.labels_at(rows).tolist())
                counter.add(model, ballots, truth)
            searched(1)
    if data.cross_validated and (candidate.votes or candidate.grid):
        _, trial.setting = _fit(candidate, data, data.train)
    order = np.concatenate([test for _, test in data.splits]).argsort()
    trial.predicted = vstack(blocks, "csr")[order]
    trial.k_curves = counter.curves(upper_bound) if counter.rows else None
    return trial


def try_few_shots(
    estimator: Any, data: Dataset, shots: Sequence[int], draws: int, advance: Advance
) -> list[ShotScore]:
    """Score fits on a few rows a class. Every method gets the same draws."""
    accuracies = np.empty((len(shots), draws))
    for draw in range(draws):
        generator = np.random.default_rng([data.seed, draw])
        train, test = map(generator.permutation, data.splits[draw % len(data.splits)])
        test, place = test[:_MAX_ROWS_PER_DRAW], rank_within_class(data.targets.codes[train])
        for point, count in enumerate(shots):
            with warnings.catch_warnings():
                # With one row a class, scikit-learn suspects that the labels are measurements.
                warnings.filterwarnings("ignore", "The number of unique classes is greater")
                model, _ = _fit(Candidate(estimator), data, train[place < count])
            accuracies[point, draw] = _micro_f1(model.predict(data.texts_at(test)), data, test)
            advance((draw + (point + 1) / len(shots)) / draws)
    return [
        ShotScore(count, found.tolist(), float(found.mean()), float(found.std(ddof=int(draws > 1))))
        for count, found in zip(shots, accuracies, strict=True)
    ]


def _fit(candidate: Candidate, data: Dataset, train: Ints) -> tuple[Any, Setting]:
    """A copy of the estimator, fitted on some rows, and the setting that was chosen on them."""
    model, setting = clone(candidate.estimator), dict(candidate.setting)
    if candidate.grid:
        setting = _tune(model, *candidate.grid, data, train)
        set_model_parameters(model, setting)
    if _has_one_class(data, train) and not candidate.votes:
        model = DummyClassifier()
    model.fit(data.texts_at(train), data.labels_at(train))
    if candidate.votes:
        rules = {"weights": model.weights, "tie_break": model.tie_break}
        setting = {"n_neighbors": int(model.n_neighbors_), **rules, **setting}
    return model, setting


def _has_one_class(data: Dataset, rows: Ints) -> bool:
    """A fold can take away the whole of a small class, and most models refuse a single class."""
    return not data.several and len(np.unique(data.targets.codes[rows])) < 2


def _micro_f1(predictions: Any, data: Dataset, rows: Ints) -> float:
    return score(data.truth[rows], data.encode(predictions, len(rows)), rows).micro_f1


def _tune(baseline: Any, name: str, values: Sequence[Any], data: Dataset, train: Ints) -> Setting:
    """The value that scores best under cross-validation within `train`.

    ``GridSearchCV`` would build the features, which take most of the time, again for each value.
    """
    totals = np.zeros(len(values))
    for inner, held_out in data.split(train, _TUNING_FOLDS):
        if not len(inner) or _has_one_class(data, inner):
            continue
        trying = clone(baseline)
        known = trying[:-1].fit_transform(data.texts_at(inner))
        unknown = trying[:-1].transform(data.texts_at(held_out))
        for position, value in enumerate(values):
            if name == "n_neighbors" and value != "auto" and value > len(inner):
                totals[position] = -np.inf
                continue
            set_model_parameters(trying, {name: value})
            predicted = trying[-1].fit(known, data.labels_at(inner)).predict(unknown)
            totals[position] += len(held_out) * _micro_f1(predicted, data, held_out)
    return {name: values[int(totals.round(6).argmax())]}
