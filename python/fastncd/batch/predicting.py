"""The task of ``predict`` and ``classify``: a prediction for each row, scored if it has a label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from typing import Any

from fastncd.batch.predictor import Predictor
from fastncd.batch.task import Columns, Output, Summary
from fastncd.io.tables import Batch, class_finder, label_list
from fastncd.scoring.duplicates import fingerprints

#: The most different labels, of those that the model lacks, that are told apart.
MAX_UNKNOWN_LABELS = 10_000


class PredictTask:
    """Predicts each row, and scores it if the input is `labelled`.

    Scored rows that duplicate one of `training_texts` are counted apart.
    """

    def __init__(
        self, predictor: Predictor, labelled: bool = False, training_texts: Iterable[str] = ()
    ) -> None:
        self.worker, self.schema, self.max_rows = predictor, predictor.schema, predictor.max_rows
        self._class_of, self._labelled = class_finder(predictor.classes), labelled
        self._trained_on = set(fingerprints(training_texts if labelled else ()))

    def output(self, batch: Batch, answer: Columns, summary: Summary) -> Output:
        """One output row for each input row."""
        predictions, several = answer[0], self.worker.several
        if several:
            summary.declined += predictions.count([])
        elif self.worker.min_confidence:
            summary.declined += predictions.count(None) - batch.texts.count("")
        if self._labelled:
            self._score(batch, predictions, summary)
        return None, answer

    def _score(self, batch: Batch, predictions: list[Any], summary: Summary) -> None:
        several = self.worker.several
        leaks: Iterable[bool] = repeat(False)
        if self._trained_on:
            leaks = map(self._trained_on.__contains__, fingerprints(batch.texts))
        rows = zip(map(_hashable, batch.labels), map(_hashable, predictions), leaks, strict=False)
        for (label, prediction, leaked), count in Counter(compress(rows, batch.texts)).items():
            # With several labels, an empty cell says that the text has none.
            if label is None or not (label or several):
                continue
            names = label if isinstance(label, tuple) else label_list(label)
            truth = self._classes(names, count, summary)
            if several:
                right, scored = 2 * len({*truth} & {*prediction}), len(truth) + len(prediction)
            elif prediction is None:
                continue
            else:
                right, scored = prediction in truth, 1
            summary.labelled += count * bool(truth)
            summary.right += count * right
            summary.scored += count * scored
            if leaked:
                summary.leaked += count
                summary.leaked_right += count * right
                summary.leaked_scored += count * scored

    def _classes(self, names: Sequence[str], rows: int, summary: Summary) -> list[Any]:
        """The class of each name. A name that has none is counted, for `rows` rows."""
        classes, unknown = list(map(self._class_of, names)), summary.unknown_labels
        summary.unknown += rows * (None in classes)
        for name, found in zip(names, classes, strict=True):
            if found is None and len(unknown) < MAX_UNKNOWN_LABELS:
                unknown[name[:200]] = None
        return classes


def _hashable(cell: Any) -> Any:
    return tuple(cell) if isinstance(cell, list) else cell
