"""The task of ``filter --model``: keeping the records of a class."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from fastncd._base.pipelines import final_step, prepared
from fastncd._base.ranking import BLOCK
from fastncd.batch.predictor import Predictor
from fastncd.batch.task import Columns, Output, Summary
from fastncd.io.tables import Batch, class_finder
from fastncd.reporting.wording import listed
from fastncd.scoring.confidence import as_confidence


class ClassTask:
    """Keeps the rows where one of the classes in `names` reaches `min_confidence`.

    Without `min_confidence`, it keeps the rows for which the model predicts one of them.
    """

    def __init__(self, model: Any, names: Sequence[str], min_confidence: float | None) -> None:
        self._predictor = Predictor(model, min_confidence=min_confidence or 0)
        classes = self._predictor.classes
        found = list(map(class_finder(classes), names))
        if None in found:
            raise ValueError(
                f"the model has no class {names[found.index(None)]!r}: it has {listed(classes)}"
            )
        self._wanted, self._codes = set(found), list(map(classes.index, found))
        self._least, self.max_rows = min_confidence, BLOCK // len(classes)

    def worker(self, texts: Sequence[str]) -> Columns:
        """The positions of the texts to keep."""
        model, present = self._predictor.model, list(filter(None, texts))
        if self._least is None or not present:
            predictions = self._predictor(present)[0]
            lists = predictions if self._predictor.several else zip(predictions)
            keep: Any = list(map(self._wanted.intersection, lists))
        else:
            probabilities = final_step(model).predict_proba(prepared(model, present))
            keep = (as_confidence(probabilities[:, self._codes]) >= self._least).any(1).tolist()
        return [list(compress(compress(range(len(texts)), texts), keep))]

    def output(self, batch: Batch, answer: Columns, summary: Summary) -> Output:
        """The rows to keep, with no column added."""
        summary.kept += len(answer[0])
        return answer[0], []
