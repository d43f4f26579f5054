"""Scoring a fitted classifier on labelled texts, and finding a confidence to trust."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._base.display import excerpt
from fastncd._base.labels import Labels, encode_labels
from fastncd._base.pipelines import check_fitted
from fastncd._base.progress import Progress, reporting
from fastncd._base.texts import Text, Texts, as_list
from fastncd.evaluation.result import (
    CalibrationBin,
    ClassScore,
    ConfidentMistake,
    CurvePoint,
    Evaluation,
    Threshold,
)
from fastncd.evaluation.threshold import (
    PrecisionCurve,
    lowest_proven,
    precision_curve,
    short_threshold,
)
from fastncd.io.tables import class_finder
from fastncd.scoring.confidence import MAX_PROBABILITIES, check_classifier, top_classes
from fastncd.scoring.confusions import Label, count_confusions
from fastncd.scoring.duplicates import group_duplicates
from fastncd.scoring.scores import class_scores, example_ids, score

__all__ = ["MAX_ROWS", "Evaluation", "check_precision", "evaluate"]

#: The most test texts, which are held in memory. This many measure an accuracy to within 0.0005.
MAX_ROWS = 5_000_000

_BINS = 10
_CURVE_POINTS = 200
_MISTAKES = 20


def evaluate(
    model: Any,
    texts: Texts,
    labels: Labels,
    *,
    precision: float | None = None,
    row_numbers: Sequence[int] | None = None,
    progress: Progress = None,
) -> Evaluation:
    """Score a fitted classifier on labelled texts that it was not fitted on.

    Parameters
    ----------
    model : classifier
        Any fitted classifier or pipeline that takes texts and has ``predict_proba``.
    texts : collection of str or bytes
    labels : collection of str or int
        A label that the model lacks marks a text that it should decline, so any answer is wrong.
    precision : float, optional
        Also find the lowest confidence at which this share of the answers is right, with 95%
        certainty. The promise holds for fresh texts from the same source as `texts`.
    row_numbers : sequence of int, optional
        The number by which the list of mistakes refers to each text. The default counts from 1.
    progress : bool or callable, optional
        True shows a bar. A function is called with (texts done, texts in all).

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from fastncd import NCDClassifier
    >>> model = NCDClassifier().fit(["red red wine", "green green grass"], ["drink", "plant"])
    >>> result = evaluate(model, ["more red wine", "green tea"], ["drink", "drink"])
    >>> result.accuracy, result.mistakes[0].text
    (0.5, 'green tea')
    """
    check_precision(precision)
    check_classifier(model)
    if getattr(model, "classes_", None) is None:
        check_fitted(model)
    texts = as_list(texts)
    if not 1 <= len(texts) <= MAX_ROWS:
        raise ValueError(f"evaluate takes from 1 to {MAX_ROWS:,} texts, not {len(texts):,}")
    rows = range(1, len(texts) + 1) if row_numbers is None else list(map(int, row_numbers))
    if len(rows) != len(texts):
        raise ValueError(f"there are {len(texts):,} texts but {len(rows):,} row numbers")
    known: list[Label] = model.classes_.tolist()
    classes, truth = _class_numbers(known, labels, len(texts))

    predicted, confidence = _predict(model, texts, progress)
    right, unknown = predicted == truth, truth >= len(known)
    examples = example_ids(group_duplicates(texts), truth)
    overall, curve = score(truth, predicted, examples), precision_curve(confidence, right, examples)
    bins = _calibration(confidence, right)
    wrong = np.flatnonzero(~right)
    surest = wrong[np.argsort(-confidence[wrong], kind="stable")[:_MISTAKES]].tolist()
    return Evaluation(
        n_texts=len(texts),
        effective_size=float(curve.size[-1]),
        accuracy=overall.accuracy,
        interval=overall.interval,
        macro_f1=overall.macro_f1,
        classes=_class_scores(truth, predicted, classes),
        unknown_labels=classes[len(known) :],
        n_unknown=int(unknown.sum()),
        confusions=count_confusions(truth, predicted, classes),
        calibration_error=sum(b.count * abs(b.accuracy - b.confidence) for b in bins) / len(texts),
        calibration=bins,
        curve=_thinned(curve),
        mistakes=[
            ConfidentMistake(
                rows[i],
                excerpt(texts[i]),
                classes[truth[i]],
                classes[predicted[i]],
                float(confidence[i]),
            )
            for i in surest
        ],
        threshold=_threshold(curve, float(precision), confidence[unknown]) if precision else None,
    )


def check_precision(precision: object) -> None:
    """Refuse a wanted precision that is not None or a share."""
    if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise ValueError(f"`precision` is a share between 0 and 1, such as 0.95, not {precision!r}")


def _class_numbers(known: list[Label], labels: Labels, n_texts: int) -> tuple[list[Label], Ints]:
    """The model's classes followed by the labels that it lacks, and each row's place among them."""
    distinct, codes = encode_labels(labels, n_texts)
    find = class_finder(known)
    numbers = {label: number for number, label in enumerate(known)}
    places = []
    for label in distinct.tolist():
        found = find(str(label))
        places.append(numbers.setdefault(label if found is None else found, len(numbers)))
    return list(numbers), np.array(places, np.intp)[codes]


def _predict(model: Any, texts: list[Text], progress: Progress) -> tuple[Ints, Floats]:
    """Predict block by block, which bounds the table of probabilities and moves the bar."""
    largest = MAX_PROBABILITIES // len(model.classes_)
    blocks = []
    with reporting(progress, "Evaluating") as report:
        size = min(largest, max(len(texts) // 100, 64)) if report else largest
        for start in range(0, len(texts), size):
            blocks.append(top_classes(model.predict_proba(texts[start : start + size]), 1))
            if report:
                report(min(start + size, len(texts)), len(texts))
    codes, confidences = zip(*blocks, strict=True)
    return np.hstack(codes)[0], np.hstack(confidences)[0]


def _class_scores(truth: Ints, predicted: Ints, classes: list[Label]) -> list[ClassScore]:
    precision, recall, f1 = (x.tolist() for x in class_scores(truth, predicted, len(classes)))
    support = np.bincount(truth, minlength=len(classes)).tolist()
    return [
        ClassScore(classes[i], precision[i], recall[i], f1[i], support[i])
        for i in np.union1d(truth, predicted).tolist()
    ]


def _calibration(confidence: Floats, right: Mask) -> list[CalibrationBin]:
    bins = np.searchsorted(np.arange(1, _BINS) / _BINS, confidence)
    counts, sums, hits = (np.bincount(bins, x).tolist() for x in (None, confidence, right))
    return [
        CalibrationBin(i / _BINS, (i + 1) / _BINS, int(count), sums[i] / count, hits[i] / count)
        for i, count in enumerate(counts)
        if count
    ]


def _thinned(curve: PrecisionCurve) -> list[CurvePoint]:
    """The entries of `curve` at even steps of coverage."""
    steps = np.arange(1, _CURVE_POINTS + 1) / _CURVE_POINTS
    entries = np.unique(np.searchsorted(curve.coverage, steps))
    columns = (x[entries].tolist() for x in (curve.confidence, curve.coverage, curve.precision))
    return list(map(CurvePoint, *columns))


def _threshold(curve: PrecisionCurve, precision: float, of_unknown: Floats) -> Threshold:
    entry = lowest_proven(curve, precision)
    if entry is None:
        return Threshold(precision)
    return Threshold(
        precision,
        min_confidence=short_threshold(curve, entry),
        coverage=float(curve.coverage[entry]),
        observed_precision=float(curve.precision[entry]),
        unknown_accepted=int((of_unknown >= curve.confidence[entry]).sum()),
    )
