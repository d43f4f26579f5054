"""Cleaning a training set: finding wrong labels, duplicates and test rows that leak."""

import math
from typing import Any

import numpy as np

from fastncd._base.arguments import seed_from, thread_count
from fastncd._base.arrays import Floats, Ints
from fastncd._base.labels import Labels, encode_labels
from fastncd._base.pipelines import final_step
from fastncd._base.progress import Progress, reporting
from fastncd._base.protocols import ProbabilisticClassifier
from fastncd._base.texts import Texts, as_bytes
from fastncd.auditing.labels import Suggestions, suggest_labels
from fastncd.auditing.result import Audit, Finding
from fastncd.methods import find_method
from fastncd.reporting.stages import Stages
from fastncd.reporting.wording import counted, listed
from fastncd.scoring.confusions import Label
from fastncd.scoring.duplicates import CopyFinder, decoded

__all__ = ["MAX_ROWS", "Audit", "Finding", "audit"]

MAX_ROWS = 1_000_000
# A label is listed only if another is at least this many times as probable.
_MIN_ODDS = 4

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
    """List the likely wrong labels, the near-duplicates, and the test rows that leak from training.

    Parameters
    ----------
    texts : collection of str or bytes
        The training texts.
    labels : collection, or None
        Their labels. With None, only duplicates and leaks are looked for.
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
    _check_method(method)
    if test_texts is None and test_labels is not None:
        raise ValueError("`test_labels` needs `test_texts`")
    train = _LabelledTexts("train", as_bytes(texts), labels)
    test = None
    if test_texts is not None:
        try:
            test = _LabelledTexts("test", as_bytes(test_texts, "test_texts"), test_labels)
        except ValueError as error:
            raise ValueError(f"in the test set, {error}") from None
    mislabelled, leaks, notes = [], [], []
    with reporting(progress, "Auditing") as report:
        stages = Stages(report, [_COPIES] + [_LABELS] * bool(train.classes))
        advance = stages.begin(_COPIES)
        finder = CopyFinder(train.data + (test.data if test else []))
        first, second = slice(0, len(train.data)), slice(len(train.data), None)
        duplicates = train.repeats("duplicate", *finder.matches(first, first), train)
        if test:
            others, scores = finder.matches(second, second)
            duplicates += test.repeats("duplicate", others - len(train.data), scores, test)
            leaks = test.repeats("leak", *finder.matches(second, first), train)
        advance(1)
        if train.classes:
            groups, advance = finder.groups()[first], stages.begin(_LABELS)
            found = suggest_labels(method, train.data, train.codes, groups, seed, threads, advance)
            mislabelled, notes = train.mislabelled(found), train.unjudged(found)
    for findings in duplicates, leaks:
        findings.sort(key=lambda found: (-found.score, found.file != "train", found.position))
    return Audit(mislabelled, duplicates, leaks, notes)


def _check_method(method: Any) -> None:
    if isinstance(method, str):
        find_method(method)
    elif not isinstance(final_step(method), ProbabilisticClassifier):
        raise TypeError(f"`method` must be a name or have predict_proba, unlike {method!r:.100}")


class _LabelledTexts:
    """The training set or the test set, and the findings about its rows."""

    def __init__(self, file: str, data: list[bytes], labels: Labels | None) -> None:
        if not data:
            raise ValueError("there are no texts to audit")
        if len(data) > MAX_ROWS:
            raise ValueError(
                f"there are {len(data):,} texts, and the limit of an audit is {MAX_ROWS:,}"
            )
        self.file, self.data = file, data
        self.classes: list[Label] = []
        self.codes: Ints = np.empty(0, np.intp)
        if labels is not None:
            classes, self.codes = encode_labels(labels, len(data))
            self.classes = classes.tolist()

    def mislabelled(self, found: Suggestions) -> list[Finding]:
        """The rows whose label is much less probable than another, the least probable first."""
        # The more classes there are, the more often one of them beats a right label by chance.
        min_odds = max(_MIN_ODDS, len(self.classes) / 2)
        rows = np.flatnonzero(found.log_odds >= math.log(min_odds))
        return [
            self._finding(
                row,
                "mislabelled",
                1 / (1 + math.exp(-found.log_odds[row])),
                self.classes[found.codes[row]],
            )
            for row in rows[np.argsort(-found.log_odds[rows], kind="stable")].tolist()
        ]

    def unjudged(self, found: Suggestions) -> list[str]:
        """A note on the rows whose labels no model could judge, if there are any."""
        codes = self.codes[np.isnan(found.log_odds)]
        if not len(codes):
            return []
        names = listed([self.classes[code] for code in np.unique(codes)])
        rows = counted(len(codes), "row")
        return [
            f"the labels of {rows} were not checked, for lack of other examples or classes: {names}"
        ]

    def repeats(
        self, kind: str, others: Ints, scores: Floats, other: "_LabelledTexts"
    ) -> list[Finding]:
        """The findings for rows of this set that repeat rows of `other`."""
        return [
            self._finding(row, kind, similarity, other.label(repeated), repeated)
            for row, (repeated, similarity) in enumerate(
                zip(others.tolist(), scores.tolist(), strict=True)
            )
            if similarity
        ]

    def label(self, row: int) -> Label | None:
        """A row's label, or None if the set has no labels."""
        return self.classes[self.codes[row]] if self.classes else None

    def _finding(
        self, row: int, kind: str, score: float, suggestion: Label | None, other: int | None = None
    ) -> Finding:
        label = self.label(row)
        suggestion = None if suggestion == label else suggestion
        text = decoded(self.data[row])
        return Finding(self.file, row, kind, score, label, suggestion, other, text)
