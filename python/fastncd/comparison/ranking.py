"""From each method's predictions to its ranked result."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fastncd._base.arrays import Ints
from fastncd.comparison.entrants import MAJORITY
from fastncd.comparison.records import Confusion, MethodResult, Mistake, ShotScore
from fastncd.comparison.rows import Rows
from fastncd.comparison.scores import paired_test, score
from fastncd.comparison.trials import Trial

_MISTAKES_SHOWN = 10
_CHARACTERS_SHOWN = 300
# A clock too coarse to see a prediction must not make its speed infinite.
_LEAST_SECONDS = 1e-9


def rare_class(rows: Rows) -> int | None:
    """Of two training classes, the smaller; of equals, the later in sorted order."""
    sizes = rows.sizes(rows.train)
    present = np.flatnonzero(sizes)[::-1]
    return int(present[sizes[present].argmin()]) if len(present) == 2 else None


def rank(
    trials: Mapping[str, Trial],
    shots: Mapping[str, list[ShotScore]],
    rows: Rows,
    originals: Sequence[bytes],
    numbers: Sequence[int],
    seed: int,
) -> list[MethodResult]:
    """Order the methods by accuracy, then macro F1, and test the first against each other."""
    scored, fresh, rare = rows.scored, ~rows.leaked, rare_class(rows)
    truth, examples, labels = rows.codes[scored], rows.examples(scored), rows.classes.tolist()
    predicted = {name: trial.predicted[scored] for name, trial in trials.items()}
    scores = {name: score(truth, guess, examples, rare) for name, guess in predicted.items()}
    # A method that only equals the majority class has won nothing.
    names = sorted(
        scores, key=lambda name: (-scores[name].accuracy, -scores[name].macro_f1, name != MAJORITY)
    )
    # One order for all methods, so that a row which several get wrong shows up under each.
    shuffled = np.random.default_rng(seed).permutation(scored)

    def mistakes(guesses: Ints) -> list[Mistake]:
        wrong = shuffled[guesses[shuffled] != rows.codes[shuffled]][:_MISTAKES_SHOWN]
        return [
            Mistake(
                numbers[row], _start(originals[row]), labels[rows.codes[row]], labels[guesses[row]]
            )
            for row in sorted(wrong.tolist())
        ]

    def result(name: str) -> MethodResult:
        trial, guess = trials[name], predicted[name]
        cells = Counter(zip(truth.tolist(), guess.tolist(), strict=True)).most_common()
        speed = len(scored) / max(trial.predicting.seconds, _LEAST_SECONDS)
        without_leaks = against = None
        if fresh.any() and not fresh.all():
            without_leaks = score(truth[fresh], guess[fresh], examples[fresh], rare)
        if name != names[0]:
            # Remembering a training row is no evidence about new texts.
            best, own = predicted[names[0]] == truth, guess == truth
            against = paired_test(best[fresh], own[fresh], examples[fresh])
        return MethodResult(
            name=name,
            score=scores[name],
            score_without_leaks=without_leaks,
            fit_seconds=trial.fitting.seconds / n_splits,
            texts_per_second=None if name == MAJORITY else speed,
            winner_against=against,
            setting=trial.setting,
            k_curves=trial.k_curves,
            shots=shots.get(name, []),
            confusions=[Confusion(labels[a], labels[b], count) for (a, b), count in cells],
            mistakes=mistakes(trial.predicted),
        )

    n_splits = len(rows.splits)
    return [result(name) for name in names]


def _start(data: bytes) -> str:
    text = data[: 4 * _CHARACTERS_SHOWN + 4].decode(errors="replace")
    return text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"
