"""A model's answers to the test rows: one for each predicted label, with its confidence."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._base.pipelines import is_multilabel
from fastncd._base.progress import Report
from fastncd._base.ranking import predict_labels, predict_top
from fastncd._base.texts import Text
from fastncd.evaluation.records import CalibrationBin, CurvePoint
from fastncd.evaluation.threshold import PrecisionCurve, precision_curve
from fastncd.scoring.confidence import as_confidence

_BLOCK = 20_000
_BINS = 10
_CURVE_POINTS = 200


class Answers(NamedTuple):
    """For each predicted label: its row, its class number, its confidence, and if it is right."""

    rows: Ints
    codes: Ints
    confidence: Floats
    right: Mask

    def where(self, kept: Mask) -> "Answers":
        return Answers._make(column[kept] for column in self)

    def curve(self, examples: Ints) -> PrecisionCurve:
        return precision_curve(self.confidence, self.right, examples[self.rows])

    def curve_points(self, examples: Ints) -> list[CurvePoint]:
        """The entries of `curve` at even steps of coverage."""
        curve, steps = self.curve(examples), np.arange(1, _CURVE_POINTS + 1) / _CURVE_POINTS
        entries = np.unique(np.searchsorted(curve.coverage, steps))[: len(curve.coverage)]
        columns = (x[entries].tolist() for x in (curve.confidence, curve.coverage, curve.precision))
        return list(map(CurvePoint, *columns))

    def calibration(self) -> list[CalibrationBin]:
        bins = np.searchsorted(np.arange(1, _BINS) / _BINS, self.confidence)
        sizes, sums, hits = (np.bincount(bins, x).tolist() for x in (None, *self[2:]))
        return [
            CalibrationBin(i / _BINS, (i + 1) / _BINS, int(size), sums[i] / size, hits[i] / size)
            for i, size in enumerate(sizes)
            if size
        ]


def ask(
    model: Any, texts: list[Text], truth: csr_matrix, k: int, report: Report | None
) -> tuple[Answers, Mask]:
    """The model's answers, and whether each of each row's `k` likeliest labels is right."""
    number_of = {label: number for number, label in enumerate(model.classes_.tolist())}

    def look_up(lists: list[list[Any]], start: int) -> tuple[Ints, Ints, Mask]:
        rows = np.arange(start, start + len(lists)).repeat(list(map(len, lists)))
        codes = np.fromiter(map(number_of.__getitem__, chain.from_iterable(lists)), np.intp)
        return rows, codes, truth[rows[:, None], codes[:, None]].toarray().ravel() > 0

    answers, hits = [], []
    size = min(_BLOCK, max(len(texts) // 100, 64)) if report else _BLOCK
    for start in range(0, len(texts), size):
        block = texts[start : start + size]
        best, probabilities = predict_top(model, block, k)
        # A class with no probability at all, such as one that got no vote, is not ranked.
        hits.append(look_up(best.tolist(), start)[2].reshape(best.shape) & (probabilities > 0))
        chosen, shares = best[:, :1].tolist(), probabilities[:, :1].tolist()
        if is_multilabel(model):
            chosen, shares = predict_labels(model, block)
        rows, codes, right = look_up(chosen, start)
        confidence = as_confidence(np.fromiter(chain.from_iterable(shares), np.float64))
        answers.append((rows, codes, confidence, right))
        if report:
            report(start + len(block), len(texts))
    return Answers._make(map(np.concatenate, zip(*answers, strict=True))), np.concatenate(hits)
