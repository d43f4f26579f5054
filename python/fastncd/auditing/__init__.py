"""Cleaning a training set: finding wrong labels, duplicates and test rows that leak."""

from typing import Any

import numpy as np

from fastncd._base.arguments import seed_from, thread_count
from fastncd._base.labels import Labels, Targets, encode_targets
from fastncd._base.pipelines import final_step
from fastncd._base.progress import Progress, reporting
from fastncd._base.texts import Texts, as_bytes, decoded
from fastncd._native import CopyFinder
from fastncd.auditing.labels import suggest_labels
from fastncd.auditing.result import Audit, Finding
from fastncd.methods import make_method
from fastncd.reporting.stages import Stages
from fastncd.reporting.wording import counted, listed
from fastncd.scoring.duplicates import copy_finder

__all__ = ["MAX_ROWS", "Audit", "Finding", "audit"]

MAX_ROWS = 1_000_000
_COPIES, _LABELS = "Finding copies", "Checking labels"


def audit(
    texts: Texts,
    labels: Labels | None,
    test_texts: Texts | None = None,
    test_labels: Labels | None = None,
    *,
    method: Any = "mixture",
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = None,
) -> Audit:
    """List the likely wrong labels, the repeated rows, and the test rows that leak from training.

    Parameters
    ----------
    texts : collection of str or bytes
        The training texts.
    labels : collection, or None
        Their labels. With None, or several labels a text, only copies and leaks are looked for.
    test_texts : collection of str or bytes, optional
        Texts that are meant to be new to a model fitted on `texts`.
    test_labels : collection, optional
        Shown beside the test rows that are listed. They are not checked.
    method : str or classifier, default "mixture"
        What judges the labels: the name of a method, or any scikit-learn classifier of raw texts
        that has ``predict_proba``.
    random_state : int, default 0
        The seed of the folds.
    n_jobs : int, default -1
        Threads; -1 is every core.
    progress : bool or callable, optional
        True shows a bar. A function gets (steps done, steps in all, the name of the stage).

    Returns
    -------
    Audit

    Examples
    --------
    >>> from fastncd.sample import load_sample
    >>> texts, labels, test_texts, _ = load_sample()
    >>> result = audit(texts, labels, [*test_texts, texts[7].upper()])
    >>> [(leak.position, leak.other_position, leak.score) for leak in result.leaks]
    [(60, 7, 0.99)]
    """
    seed, threads = seed_from(random_state), thread_count(n_jobs)
    estimator = make_method(method, n_jobs=threads) if isinstance(method, str) else method
    if not hasattr(final_step(estimator), "predict_proba"):
        raise TypeError(f"`method` must be a name or have predict_proba, unlike {method!r:.100}")
    if test_texts is None and test_labels is not None:
        raise ValueError("`test_labels` needs `test_texts`")
    train = _Rows("train", as_bytes(texts), labels, 0)
    sets = [train]
    if test_texts is not None:
        try:
            sets.append(
                _Rows("test", as_bytes(test_texts, "test_texts"), test_labels, train.span.stop)
            )
        except ValueError as error:
            raise ValueError(f"in the test set, {error}") from None
    y = train.targets if train.targets and train.targets.form == "single" else None

    result = Audit([], [], [], [])
    with reporting(progress, "Auditing") as report:
        stages = Stages(report, [_COPIES] + [_LABELS] * bool(y))
        advance = stages.begin(_COPIES)
        finder = copy_finder(text for rows in sets for text in rows.texts)
        for rows in sets:
            result.duplicates.extend(rows.repeats("duplicate", finder, rows))
        for rows in sets[1:]:
            result.leaks.extend(rows.repeats("leak", finder, train))
        for findings in result.duplicates, result.leaks:
            findings.sort(key=lambda finding: -finding.score)
        advance(1)
        if y:
            groups, advance = finder.groups()[train.span], stages.begin(_LABELS)
            others, wrong = suggest_labels(estimator, train.texts, y, groups, seed, advance)
            suggestions = y.classes[others].tolist()
            for row in (-wrong).argsort(kind="stable")[: np.sum(wrong > 0)].tolist():
                finding = train.finding("mislabelled", row, float(wrong[row]), suggestions[row])
                result.mislabelled.append(finding)
            if unjudged := y.classes[y.codes[np.isnan(wrong)]].tolist():
                result.notes.append(
                    f"the labels of {counted(len(unjudged), 'row')} were not checked, as their "
                    f"class is too small to judge or the only one: {listed(unjudged)}"
                )
        elif train.targets:
            result.notes.append("the labels were not checked, as the texts have several each")
    return result


class _Rows:
    """The training set or the test set, and the findings about its rows."""

    def __init__(self, file: str, data: list[bytes], labels: Labels | None, start: int) -> None:
        if not data:
            raise ValueError("there are no texts to audit")
        if len(data) > MAX_ROWS:
            raise ValueError(
                f"there are {len(data):,} texts, and the limit of an audit is {MAX_ROWS:,}"
            )
        self.file, self.span = file, slice(start, start + len(data))
        self.texts = [decoded(text) for text in data]
        self.targets: Targets | None = None
        self.labels: list[Any] = [None] * len(data)
        if labels is not None:
            y = self.targets = encode_targets(labels, len(data), like="single")
            self.labels = y.decode().tolist() if y.form == "single" else y.lists()

    def repeats(self, kind: str, finder: CopyFinder, among: "_Rows") -> list[Finding]:
        """The rows of this set that repeat an earlier row of `among`."""
        others, scores = finder.matches(self.span, among.span)
        pairs = zip((others - among.span.start).tolist(), scores.tolist(), strict=True)
        return [
            self.finding(kind, row, score, among.labels[other], other)
            for row, (other, score) in enumerate(pairs)
            if score
        ]

    def finding(
        self, kind: str, row: int, score: float, suggestion: Any, other: int | None = None
    ) -> Finding:
        label = self.labels[row]
        suggestion = None if suggestion == label else suggestion
        return Finding(self.file, row, kind, score, label, suggestion, other, self.texts[row])
