"""Finding out which method wins on a data set, without fooling oneself."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastncd._base.arguments import thread_count, whole_number
from fastncd._base.labels import Labels, encode_labels, merge_labels
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.comparison.entrants import DEFAULT_METHODS, MAJORITY, Entrant, Methods, enter
from fastncd.comparison.neighbors import try_neighbors
from fastncd.comparison.ranking import rank, rare_class
from fastncd.comparison.records import ShotScore
from fastncd.comparison.result import Comparison
from fastncd.comparison.rows import Rows, assign_folds, audit, group_equal
from fastncd.comparison.trials import Advance, Trial, try_estimator, try_few_shots, try_majority
from fastncd.neighbors.classifier import NCDClassifier
from fastncd.preprocessing import TextCleaner

__all__ = ["DEFAULT_METHODS", "MAX_DRAWS", "MAX_FOLDS", "Comparison", "compare"]

MAX_FOLDS = 50
MAX_DRAWS = 1_000
#: What each method, and each few-shot curve, counts for in the progress.
STEPS_A_STAGE = 1_000_000


def compare(
    texts: Texts,
    labels: Labels,
    test_texts: Texts | None = None,
    test_labels: Labels | None = None,
    *,
    methods: Methods | None = None,
    folds: int = 5,
    tune: bool = False,
    upper_bound: bool = False,
    shots: Iterable[int] = (),
    draws: int = 10,
    clean: TextCleaner | Mapping[str, Any] | None = None,
    vectors: str | os.PathLike[str] | None = None,
    row_numbers: Sequence[int] | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Callable[[int, int, str], object] | None = None,
    **options: Any,
) -> Comparison:
    """Score several methods on the same rows.

    Every setting is chosen on training rows only; under cross-validation, again for each fold.

    Parameters
    ----------
    texts, labels : collections
        The training rows.
    test_texts, test_labels : collections, optional
        The rows to score on. Without them, stratified cross-validation scores the training rows.
    methods : collection of str, or mapping, optional
        Names as in ``--method``; by default `DEFAULT_METHODS`. A mapping gives a name of your own
        to each method or scikit-learn classifier of raw texts.
    folds : int, default 5
        Equal texts always share a fold.
    tune : bool, default False
        Choose each baseline's main parameter from a small grid.
    upper_bound : bool, default False
        Also give the score of the original paper, which breaks ties with the true label.
    shots : collection of int, optional
        Also score each method with only this many training rows a class.
    draws : int, default 10
        How often those rows are drawn.
    clean : TextCleaner or dict of its keywords, optional
        Applied before every method, and before texts are checked for being equal.
    vectors : path, optional
        The file for the ``vectors-*`` methods. It adds ``vectors-logistic`` to the default set.
    row_numbers : sequence of int, optional
        What to call the training rows and then the test rows. By default each set counts from 1.
    random_state : int, default 0
    n_jobs : int, default -1
        Threads for the compression methods.
    progress : callable, optional
        Called now and then with (steps done, steps in all, the name of the current stage).
    **options
        Parameters such as ``search="index"`` or ``class_weight="balanced"``, for each named method
        that has them. ``compressor``, ``level`` and ``engine`` go to ``"ncd"``.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from fastncd.sample import load_sample
    >>> result = compare(*load_sample(), methods=["ncd", "char-svm"])
    >>> [method.name for method in result.methods]
    ['char-svm', 'ncd', 'majority']
    >>> result["majority"].score.accuracy
    0.2
    """
    seed = whole_number("random_state", random_state, least=0) % 2**32
    threads = thread_count(n_jobs)
    folds = _within("folds", folds, 2, MAX_FOLDS)
    draws = _within("draws", draws, 1, MAX_DRAWS)
    shots = sorted({whole_number("shots", count, least=1) for count in shots})
    if vectors is not None:
        options["vectors"] = vectors
    entrants = enter(methods, {**options, "n_jobs": n_jobs, "random_state": seed}, tune)
    if upper_bound and not any(isinstance(e.estimator, NCDClassifier) for e in entrants.values()):
        raise ValueError("the upper bound is a score of ncd or lz77: add one to the methods")

    originals, rows = _gather(texts, labels, test_texts, test_labels, clean, folds, seed)
    n_test = len(originals) - rows.n_train
    if row_numbers is None:
        row_numbers = [*range(1, rows.n_train + 1), *range(1, n_test + 1)]
    numbers = [int(number) for number in row_numbers]
    if len(numbers) != len(originals):
        raise ValueError(f"there are {len(originals):,} rows but {len(numbers):,} row_numbers")

    stages = _Stages(progress, len(entrants) * (2 if shots else 1))
    trials, curves, skipped = _try_all(entrants, rows, upper_bound, shots, draws, seed, stages)
    results = rank(trials, curves, rows, originals, numbers, seed)
    rare = rare_class(rows)
    return Comparison(
        methods=results,
        winner=results[0].name,
        lead_is_real=all(m.winner_against.shows_a_lead() for m in results if m.winner_against),
        skipped=skipped,
        n_train=rows.n_train,
        n_test=n_test or None,
        folds=None if n_test else len(rows.splits),
        classes=rows.classes.tolist(),
        rare_class=None if rare is None else rows.classes.tolist()[rare],
        audit=audit(rows, numbers),
        threads=threads,
        seed=seed,
        predictions={m.name: rows.classes[trials[m.name].predicted[rows.scored]] for m in results},
    )


def _within(name: str, value: object, least: int, most: int) -> int:
    number = whole_number(name, value, least=least)
    if number > most:
        raise ValueError(f"{name} must be at most {most:,}; got {number:,}")
    return number


def _gather(
    texts: Texts,
    labels: Labels,
    test_texts: Texts | None,
    test_labels: Labels | None,
    clean: TextCleaner | Mapping[str, Any] | None,
    n_folds: int,
    seed: int,
) -> tuple[list[bytes], Rows]:
    """Check the data; return every text as it was given, and the rows as the methods see them."""
    originals = as_bytes(texts)
    n_train = len(originals)
    classes, codes = encode_labels(labels, n_train)
    if len(classes) < 2:
        raise ValueError(f"every training label is {classes.tolist()[0]!r}: two classes are needed")
    if (test_texts is None) != (test_labels is None):
        raise ValueError("give both test_texts and test_labels, or neither")
    if test_texts is not None and test_labels is not None:
        tested = as_bytes(test_texts, "test_texts")
        if not tested:
            raise ValueError("the test set has no rows")
        try:
            classes, moved, test_codes = merge_labels(classes, test_labels, len(tested))
        except ValueError as error:
            raise ValueError(f"in the test set, {error}") from None
        originals, codes = originals + tested, np.concatenate([moved[codes], test_codes])

    seen: list[Text] = [_as_given(data) for data in originals]
    if clean:
        cleaner = TextCleaner(**clean) if isinstance(clean, Mapping) else clean
        seen = list(cleaner.transform(seen))
    groups, folds = group_equal(seen), None
    if test_texts is None:
        if not groups.any():
            raise ValueError("every text is the same, so there is nothing to cross-validate")
        folds = assign_folds(codes, groups, n_folds, seed)
    return originals, Rows(seen, classes, codes, groups, n_train, folds)


def _as_given(data: bytes) -> Text:
    """A string wherever one will do, since a user's own estimator may take nothing else."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


class _Stages:
    """Gives each stage an equal part of the progress."""

    def __init__(self, progress: Callable[[int, int, str], object] | None, count: int) -> None:
        self.progress, self.count, self.begun = progress, count, 0

    def begin(self, name: str) -> Advance:
        before, self.begun = self.begun, self.begun + 1

        def advance(share: float) -> None:
            if self.progress:
                done = round((before + share) * STEPS_A_STAGE)
                self.progress(done, self.count * STEPS_A_STAGE, name)

        advance(0)
        return advance


def _try_all(
    entrants: Mapping[str, Entrant],
    rows: Rows,
    upper_bound: bool,
    shots: Sequence[int],
    draws: int,
    seed: int,
    stages: _Stages,
) -> tuple[dict[str, Trial], dict[str, list[ShotScore]], dict[str, str]]:
    """Run every method. One that cannot work on this data does not cost the others' results."""
    trials, curves, skipped = {}, {}, {}
    for name, entrant in entrants.items():
        model, stage = entrant.estimator, name
        try:
            advance = stages.begin(stage)
            if isinstance(model, NCDClassifier):
                trials[name] = try_neighbors(model, rows, entrant.free_rules, upper_bound, advance)
            else:
                trials[name] = try_estimator(model, rows, entrant.grid, seed, advance)
            if shots:
                stage = f"{name} with few rows"
                curves[name] = try_few_shots(model, rows, shots, draws, seed, stages.begin(stage))
        except (ValueError, MemoryError) as error:
            skipped[stage] = str(error) or "out of memory"
            stages.begun += bool(shots) and stage == name
    if not trials:
        raise ValueError("; ".join(f"{name}: {reason}" for name, reason in skipped.items()))
    return {**trials, MAJORITY: try_majority(rows)}, curves, skipped
