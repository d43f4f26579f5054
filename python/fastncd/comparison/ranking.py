"""Scoring each method's predictions, ranking the methods, and finding where two of them differ."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastncd._base.arrays import Ints
from fastncd.comparison.candidates import MAJORITY
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.records import Change, MethodResult
from fastncd.comparison.result import Comparison
from fastncd.comparison.trials import Trial
from fastncd.reporting.wording import excerpt
from fastncd.scoring.confusions import Mistake, count_confusions
from fastncd.scoring.scores import paired_test, score

_MISTAKES_SHOWN = 10
# A clock too coarse to see a prediction must not make its speed infinite.
_MIN_SECONDS = 1e-9


def rank(
    trials: Mapping[str, Trial],
    fitted: Sequence[str],
    skipped: Mapping[str, str],
    unfinished: Sequence[str],
    data: Dataset,
    threads: int,
) -> Comparison:
    """Order the methods by micro F1, then macro F1, and test the first against each other."""
    truth, fresh = data.truth[data.scored], data.similarity == 0
    results = [_result(name, trial, truth, data) for name, trial in trials.items()]
    # Among equal scores the majority class comes first, so that no method wins by matching it.
    results.sort(key=lambda m: (-m.score.micro_f1, -m.score.macro_f1, m.name != MAJORITY))
    # Leaked rows are left out: remembering a training row is no evidence about new texts.
    best, *others = (trials[method.name].predicted[fresh] for method in results)
    tests = [paired_test(truth[fresh], best, other, data.examples[fresh]) for other in others]
    results[1:] = (replace(m, winner_against=t) for m, t in zip(results[1:], tests, strict=True))

    pair, changes, old = None, [], next((name for name in fitted if name in trials), None)
    if old and (rivals := [m.name for m in results if m.name not in (old, MAJORITY)]):
        pair = old, max(rivals, key=fitted.__contains__)
        before, after = (trials[name].predicted for name in pair)
        differ = np.flatnonzero((before != after).getnnz(1))
        changes = list(map(Change, *_columns(data, differ, before, after)))
    return Comparison(
        methods=results,
        winner=results[0].name,
        lead_is_real=all(test.shows_a_lead() for test in tests),
        skipped=dict(skipped),
        unfinished=list(unfinished),
        n_train=len(data.train if data.cross_validated else data.splits[0][0]),
        n_test=None if data.cross_validated else len(data.scored),
        folds=len(data.splits) if data.cross_validated else None,
        hold_out=not (data.cross_validated or len(data.test)),
        classes=data.classes,
        rare_class=None if data.rare is None else data.classes[data.rare],
        audit=data.checks,
        changed_between=pair,
        changes=changes,
        threads=threads,
        seed=data.seed,
        predictions={m.name: data.as_targets(trials[m.name].predicted).decode() for m in results},
        scored=data.scored - (len(data.train) if len(data.test) else 0),
    )


def _result(name: str, trial: Trial, truth: csr_matrix, data: Dataset) -> MethodResult:
    guess, fresh, without_leaks = trial.predicted, data.similarity == 0, None
    if fresh.any() and not fresh.all():
        without_leaks = score(truth[fresh], guess[fresh], data.examples[fresh], data.rare)
    # All methods sample their mistakes in one order, so a row that several miss shows under each.
    shuffled = np.random.default_rng(data.seed).permutation(len(data.scored))
    wrong = np.sort(shuffled[(guess != truth).getnnz(1)[shuffled] > 0][:_MISTAKES_SHOWN])
    speed = len(data.scored) / max(trial.predicting, _MIN_SECONDS)
    cells = [] if data.several else count_confusions(truth.indices, guess.indices, data.classes)
    return MethodResult(
        name=name,
        measure="micro F1" if data.several else "accuracy",
        score=score(truth, guess, data.examples, data.rare),
        score_without_leaks=without_leaks,
        fit_seconds=trial.fitting / len(data.splits),
        texts_per_second=None if name == MAJORITY else speed,
        winner_against=None,
        setting=trial.setting,
        k_curves=trial.k_curves,
        shots=trial.shots,
        confusions=cells,
        mistakes=list(map(Mistake, *_columns(data, wrong, guess))),
    )


def _columns(data: Dataset, positions: Ints, *predictions: csr_matrix) -> list[list[Any]]:
    """For some of the scored rows: their numbers, texts and labels, and each of `predictions`."""
    rows = data.scored[positions]
    matrices = data.truth[rows], *(predicted[positions] for predicted in predictions)
    texts = list(map(excerpt, data.texts_at(rows, original=True)))
    return [data.row_numbers[rows].tolist(), texts, *map(data.listed_labels, matrices)]
