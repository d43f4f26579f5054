"""Fitting a method and predicting with it, on a split, a tuning grid or a few rows a class."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fastncd._base.arrays import Ints, rank_within_class
from fastncd.baselines import set_model_parameters
from fastncd.comparison.candidates import Candidate, ParameterGrid
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.records import KCurves, Setting, ShotScore
from fastncd.reporting.stages import Advance
from fastncd.scoring.folds import assign_folds, fold_splits

TUNING_FOLDS = 3
MAX_ROWS_PER_DRAW = 1_000


@dataclass
class Stopwatch:
    """Adds up the time spent in its ``with watch.running():`` blocks."""

    seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds += perf_counter() - start


@dataclass
class Trial:
    """A method's predictions, indexed as the rows are, and the time over all splits."""

    predicted: Ints
    fitting: Stopwatch = field(default_factory=Stopwatch)
    predicting: Stopwatch = field(default_factory=Stopwatch)
    setting: Setting = field(default_factory=dict)
    k_curves: KCurves | None = None
    shots: list[ShotScore] = field(default_factory=list)

    @classmethod
    def blank(cls, data: Dataset) -> "Trial":
        return cls(np.zeros(len(data.texts), np.intp))


def try_majority(data: Dataset) -> Trial:
    """Always predict the commonest training class; of equals, the first to appear."""
    trial = Trial.blank(data)
    # Sizes are counted over all folds: without its own fold, a row's class would seem rarer.
    codes = data.codes[data.train]
    trial.predicted[:] = codes[data.class_sizes[codes].argmax()]
    return trial


def try_estimator(candidate: Candidate, data: Dataset, seed: int, advance: Advance) -> Trial:
    """Fit and predict on each split, after tuning on its training rows if there is a grid."""
    estimator, grid = candidate.estimator, candidate.grid
    trial, splits = Trial.blank(data), data.splits
    for done, (train, test) in enumerate(splits):
        with trial.fitting.running():
            model = clone(estimator)
            if grid:
                trial.setting = _tune(estimator, data, train, grid, seed)
                set_model_parameters(model, trial.setting)
            predict = _fit(model, data, train)
        advance((done + 0.7) / len(splits))
        with trial.predicting.running():
            trial.predicted[test] = predict(test)
        advance((done + 1) / len(splits))
    if grid and data.cross_validated:
        trial.setting = _tune(estimator, data, data.train, grid, seed)
    return trial


def try_few_shots(
    estimator: Any,
    data: Dataset,
    shots: Sequence[int],
    draws: int,
    seed: int,
    advance: Advance,
) -> list[ShotScore]:
    """Score fits on a few rows a class. Every method gets the same draws."""
    accuracies = np.empty((len(shots), draws))
    splits = data.splits
    for draw in range(draws):
        generator = np.random.default_rng([seed, draw])
        train, test = map(generator.permutation, splits[draw % len(splits)])
        test = test[:MAX_ROWS_PER_DRAW]
        place_in_class = rank_within_class(data.codes[train])
        for point, count in enumerate(shots):
            with warnings.catch_warnings():
                # With one row a class, scikit-learn suspects that the labels are measurements.
                warnings.filterwarnings("ignore", "The number of unique classes is greater")
                predict = _fit(clone(estimator), data, train[place_in_class < count])
            accuracies[point, draw] = np.mean(predict(test) == data.codes[test])
            advance((draw + (point + 1) / len(shots)) / draws)
    return [
        ShotScore(count, found.tolist(), float(found.mean()), float(found.std(ddof=int(draws > 1))))
        for count, found in zip(shots, accuracies, strict=True)
    ]


def _fit(model: Any, data: Dataset, train: Ints) -> Callable[[Ints], Ints]:
    """Fit on some rows; return a function from other rows to their predicted class numbers."""
    if np.ptp(data.codes[train]) == 0:
        # A fold can take away the whole of a small class, and most models refuse a single class.
        return lambda test: np.full(len(test), data.codes[train[0]])
    model.fit(data.texts_at(train), data.labels_at(train))
    return lambda test: data.encode(model.predict(data.texts_at(test)))


def _tune(
    baseline: Pipeline, data: Dataset, train: Ints, grid: ParameterGrid, seed: int
) -> Setting:
    """The value that is most often right under cross-validation within `train`.

    ``GridSearchCV`` would build the features, which take most of the time, again for each value.
    """
    name, values = grid
    folds = assign_folds(data.codes[train], data.groups[train], TUNING_FOLDS, seed)
    right = np.zeros(len(values))
    for inner, held_out in fold_splits(train, folds):
        if len(np.unique(data.codes[inner])) < 2:
            continue
        trying = clone(baseline)
        known = trying[:-1].fit_transform(data.texts_at(inner))
        unknown = trying[:-1].transform(data.texts_at(held_out))
        for position, value in enumerate(values):
            if name == "n_neighbors" and value != "auto" and value > len(inner):
                right[position] = -np.inf
                continue
            set_model_parameters(trying, {name: value})
            predicted = trying[-1].fit(known, data.labels_at(inner)).predict(unknown)
            right[position] += np.sum(predicted == data.labels_at(held_out))
    return {name: values[int(right.argmax())]}
