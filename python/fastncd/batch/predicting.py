"""The task of ``predict`` and ``classify``: a prediction for each row, scored if it has a label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from fastncd.batch.predictor import Predictor
from fastncd.batch.task import Answer, Summary
from fastncd.io.tables import Batch, class_finder
from fastncd.scoring.duplicates import fingerprint

_UNKNOWN_LABELS_KEPT = 10


class PredictTask:
    """Predicts each row. Scored rows that duplicate one of `training_texts` are counted apart."""

    def __init__(self, predictor: Predictor, training_texts: Iterable[str] = ()) -> None:
        self.worker, self.schema, self.max_rows = predictor, predictor.schema, predictor.max_rows
        self._class_of = class_finder(predictor.classes)
        self._trained_on = set(map(fingerprint, training_texts))

    def output(self, batch: Batch, answer: Answer) -> tuple[None, Sequence[Sequence[Any]]]:
        """One output row for each input row."""
        return None, answer.columns

    def score(self, batch: Batch, answer: Answer, summary: Summary) -> None:
        """Count the declined texts, and compare the predictions with the labels."""
        predictions = answer.columns[0]
        if self.worker.min_confidence:
            summary.declined += predictions.count(None) - batch.texts.count("")
        if not any(batch.labels):
            return
        leaks: Iterable[bool] = repeat(False)
        if self._trained_on:
            leaks = map(self._trained_on.__contains__, map(fingerprint, batch.texts))
        rows = Counter(zip(batch.labels, predictions, map(bool, batch.texts), leaks, strict=False))
        for (label, prediction, has_text, leaked), count in rows.items():
            if not (label and has_text):
                continue
            truth = self._class_of(label)
            if truth is None:
                summary.unknown += count
                named = summary.unknown_labels
                if len(named) < _UNKNOWN_LABELS_KEPT and label not in named:
                    named.append(label)
            if prediction is not None:
                right = count * (truth == prediction)
                summary.scored += count
                summary.right += right
                summary.leaked += leaked * count
                summary.leaked_right += leaked * right
