"""Finding out which method wins on a data set, with no choice made on the scored rows."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fastncd._base.arguments import thread_count, whole_number
from fastncd._base.labels import Labels
from fastncd._base.progress import Progress, reporting
from fastncd._base.texts import Texts
from fastncd.comparison.candidates import (
    DEFAULT_METHODS,
    MAJORITY,
    Methods,
    by_name,
    make_candidates,
)
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.ranking import rank
from fastncd.comparison.records import Change, DataChecks, KCurves, MethodResult, ShotScore
from fastncd.comparison.result import Comparison
from fastncd.comparison.trials import try_few_shots, try_majority, try_method
from fastncd.preprocessing import TextCleaner
from fastncd.reporting.stages import Stages

__all__ = [
    "DEFAULT_METHODS",
    "Change",
    "Comparison",
    "DataChecks",
    "KCurves",
    "MethodResult",
    "ShotScore",
    "compare",
]

MAX_FOLDS = 50
MAX_DRAWS = 1_000
_FEW_SHOT_STAGE = "{} with few rows"


def compare(
    texts: Texts,
    labels: Labels,
    test_texts: Texts | None = None,
    test_labels: Labels | None = None,
    *,
    methods: Methods | None = None,
    folds: int | None = None,
    tune: bool = False,
    upper_bound: bool = False,
    shots: Iterable[int] = (),
    draws: int = 10,
    clean: TextCleaner | Mapping[str, Any] | None = None,
    vectors: str | os.PathLike[str] | None = None,
    row_numbers: Sequence[int] | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = None,
    on_result: Callable[[Comparison], object] | None = None,
    **options: Any,
) -> Comparison:
    """Score several methods on the same rows.

    Every setting is chosen on training rows only; under cross-validation, again for each fold.

    Parameters
    ----------
    texts, labels : collections
        The training rows, with a label or a list of labels each. Fitted models need none.
    test_texts, test_labels : collections, optional
        The rows to score on. Without them, stratified cross-validation scores the training rows.
    methods : collection of str, or mapping, optional
        Names such as ``"mixture"`` or ``"tfidf-svm"``; ``"default"`` stands for the default set.
        A mapping gives a name of your own to each method or scikit-learn
        classifier of raw texts. With a test set, one that is fitted already is scored as it is.
    folds : int, optional
        The default is 5, of which only one is scored if the data is large. Copies share a fold.
    tune : bool, default False
        Choose each baseline's main parameter from a small grid.
    upper_bound : bool, default False
        Also give the score of the original paper, which breaks ties with the true label.
    shots : collection of int, optional
        Also score each method with only this many training rows a class.
    draws : int, default 10
        How often those rows are drawn.
    clean : TextCleaner or dict of its keywords, optional
        Applied before every method, and before texts are checked for duplicates.
    vectors : path, optional
        The file for the ``vectors-*`` methods. It adds ``vectors-logistic`` to the default set.
    row_numbers : sequence of int, optional
        What to call the training rows and then the test rows. By default each set counts from 1.
    random_state : int, default 0
    n_jobs : int, default -1
        Threads for the compression methods.
    progress : bool or callable, optional
        True shows a bar. A function gets (steps done, steps in all, the name of the stage).
    on_result : callable, optional
        Called after each method with the `Comparison` so far. The cheapest methods run first.
    **options
        Parameters such as ``search="index"`` or ``class_weight="balanced"``, for each named method
        that has them. ``compressor``, ``level`` and ``engine`` go to ``"ncd"``. Unless ``search``
        is given, neighbour methods use the index where an exact search would be slow.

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
    folds = None if folds is None else whole_number("folds", folds, 2, MAX_FOLDS)
    draws = whole_number("draws", draws, 1, MAX_DRAWS)
    shots = sorted({whole_number("shots", count, least=1) for count in shots})
    options |= {"n_jobs": n_jobs, "random_state": seed}
    if vectors is not None:
        options["vectors"] = vectors
    if (test_texts is None) != (test_labels is None):
        raise ValueError("give both test_texts and test_labels, or neither")
    test = None if test_texts is None or test_labels is None else (test_texts, test_labels)
    named = by_name(methods)
    fitted = {name: method for name, method in named.items() if hasattr(method, "classes_")}
    if fitted and not test:
        warnings.warn(f"without a test set, each fold refits {', '.join(fitted)}", stacklevel=2)
        fitted = {}
    data = Dataset((texts, labels), test, [*fitted.values()], row_numbers, clean, folds, seed)
    if data.several and (shots or upper_bound):
        raise ValueError(f"`{'shots' if shots else 'upper_bound'}` needs one label a text")
    candidates, skipped = make_candidates(named, fitted, options, tune, data)
    if upper_bound and not any(candidate.votes for candidate in candidates.values()):
        raise ValueError("the upper bound is a score of ncd or lz77: add one to the methods")

    trials, unfinished = {MAJORITY: try_majority(data)}, list(candidates)
    formats = ["{}", _FEW_SHOT_STAGE] if shots else ["{}"]
    with reporting(progress, "Comparing") as report:
        stages = Stages(report, [stage.format(name) for name in candidates for stage in formats])
        for name, candidate in candidates.items():
            advance = stages.begin(stage := name)
            try:
                trials[name] = trial = try_method(candidate, data, upper_bound, advance)
                if shots and not candidate.is_fitted:
                    advance = stages.begin(stage := _FEW_SHOT_STAGE.format(name))
                    trial.shots = try_few_shots(candidate.estimator, data, shots, draws, advance)
            except (ValueError, MemoryError) as error:
                # A method that cannot work on this data must not cost the others' results.
                skipped[stage] = str(error) or "out of memory"
            advance(1)
            unfinished.remove(name)
            if on_result and name in trials:
                on_result(rank(trials, [*fitted], skipped, unfinished, data, threads))
    if len(trials) == 1:
        raise ValueError("; ".join(f"{name}: {reason}" for name, reason in skipped.items()))
    return rank(trials, [*fitted], skipped, unfinished, data, threads)
