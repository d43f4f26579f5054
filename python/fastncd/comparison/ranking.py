"""Scoring each method's predictions, and ranking the methods."""

from collections.abc import Mapping

import numpy as np

from fastncd._base.arrays import Ints
from fastncd._base.display import excerpt
from fastncd.comparison.candidates import MAJORITY
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.records import MethodResult
from fastncd.comparison.trials import Trial
from fastncd.scoring.confusions import Mistake, count_confusions
from fastncd.scoring.scores import example_ids, paired_test, score

_MISTAKES_SHOWN = 10
# A clock too coarse to see a prediction must not make its speed infinite.
_MIN_SECONDS = 1e-9


def rank(trials: Mapping[str, Trial], data: Dataset, seed: int) -> list[MethodResult]:
    """Order the methods by accuracy, then macro F1, and test the first against each other."""
    scored, fresh, rare, labels = data.scored, ~data.leaked, data.rare_class, data.classes.tolist()
    truth = data.codes[scored]
    examples = example_ids(data.groups[scored], truth)
    predicted = {name: trial.predicted[scored] for name, trial in trials.items()}
    scores = {name: score(truth, guess, examples, rare) for name, guess in predicted.items()}
    # Among equal scores the majority class comes first, so that no method wins by matching it.
    names = sorted(
        scores, key=lambda name: (-scores[name].accuracy, -scores[name].macro_f1, name != MAJORITY)
    )
    # All methods sample their mistakes in one order, so a row that several miss shows under each.
    shuffled = np.random.default_rng(seed).permutation(scored)

    def mistakes(guesses: Ints) -> list[Mistake]:
        wrong = shuffled[guesses[shuffled] != data.codes[shuffled]][:_MISTAKES_SHOWN]
        return [
            Mistake(
                data.row_numbers[row],
                excerpt(data.originals[row]),
                labels[data.codes[row]],
                labels[guesses[row]],
            )
            for row in sorted(wrong.tolist())
        ]

    def result(name: str) -> MethodResult:
        trial, guess = trials[name], predicted[name]
        speed = len(scored) / max(trial.predicting.seconds, _MIN_SECONDS)
        without_leaks = against = None
        if fresh.any() and not fresh.all():
            without_leaks = score(truth[fresh], guess[fresh], examples[fresh], rare)
        if name != names[0]:
            # Leaked rows are left out: remembering a training row is no evidence about new texts.
            best, own = predicted[names[0]] == truth, guess == truth
            against = paired_test(best[fresh], own[fresh], examples[fresh])
        return MethodResult(
            name=name,
            score=scores[name],
            score_without_leaks=without_leaks,
            fit_seconds=trial.fitting.seconds / len(data.splits),
            texts_per_second=None if name == MAJORITY else speed,
            winner_against=against,
            setting=trial.setting,
            k_curves=trial.k_curves,
            shots=trial.shots,
            confusions=count_confusions(truth, guess, labels),
            mistakes=mistakes(trial.predicted),
        )

    return [result(name) for name in names]
