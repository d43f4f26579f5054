"""Predicting one batch of texts with any model, in this process or on a cluster's worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastncd._base.pipelines import final_step, is_multilabel, prepared
from fastncd._base.ranking import BLOCK, predict_labels, predict_top, top_columns
from fastncd.batch.task import Columns
from fastncd.io.tables.writers import Schema
from fastncd.scoring.confidence import as_confidence, check_classifier

#: The most classes to report for a text.
MAX_TOP = 100


@dataclass(frozen=True)
class Predictor:
    """A fitted classifier, and what to report with each prediction."""

    model: Any
    neighbors: bool = False
    #: The row of each training text in its file; by default its position, counted from 1.
    training_rows: NDArray[np.integer[Any]] | None = None
    #: How many of the likeliest classes to report, or None for those that the model predicts.
    top: int | None = None
    #: A class with a lower confidence is not predicted.
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        check_classifier(self.model)
        if self.neighbors and not self.votes:
            raise ValueError("`neighbors` applies only to a model fitted by the method ncd or lz77")
        if self.top is not None and not 1 <= self.top <= MAX_TOP:
            raise ValueError(f"`top` takes from 1 to {MAX_TOP} classes, not {self.top:,}")
        if not 0 <= self.min_confidence <= 1:
            raise ValueError(
                f"`min_confidence` is a share from 0 to 1, such as 0.8, not {self.min_confidence:g}"
            )

    @property
    def classes(self) -> list[Any]:
        """The labels that can be predicted."""
        return list(final_step(self.model).classes_.tolist())

    @cached_property
    def several(self) -> bool:
        """Whether a prediction is a list of labels."""
        return is_multilabel(self.model)

    @property
    def max_rows(self) -> int:
        """The most texts to pass at once. Only the neighbours' votes are held for every class."""
        return BLOCK // (len(self.classes) if self.neighbors else MAX_TOP)

    @cached_property
    def schema(self) -> Schema:
        """The name and kind of each column of an answer."""
        if self.several:
            schema = {"prediction": "labels", "confidence": "shares"}
        else:
            kind = {int: "int", bool: "bool", float: "float"}.get(type(self.classes[0]), "text")
            schema = {"prediction": kind, "confidence": "float"}
            for rank in range(2, (self.top or 1) + 1):
                schema |= {f"prediction_{rank}": kind, f"confidence_{rank}": "float"}
        if self.neighbors:
            schema |= {"neighbor_rows": "ints", "neighbor_distances": "floats"}
        return schema

    def __call__(self, texts: Sequence[str | bytes]) -> Columns:
        """Predict each text; an empty one gets None in every column."""
        present = list(filter(None, texts))
        columns = self._columns(present) if present else [[] for _ in self.schema]
        if len(present) < len(texts):
            columns = [
                [next(values) if text else None for text in texts] for values in map(iter, columns)
            ]
        return columns

    @property
    def votes(self) -> bool:
        """Whether the model decides by a vote of its training texts."""
        return hasattr(final_step(self.model), "vote")

    def _columns(self, texts: list[str | bytes]) -> Columns:
        final, inputs = final_step(self.model), prepared(self.model, texts)
        votes = final.vote(inputs) if self.neighbors else None
        if self.several and self.top is None:
            chosen = final.labels_of(votes) if votes else predict_labels(final, inputs)
            columns = self._lists(*chosen)
        else:
            if votes:
                codes, shares = top_columns(final.shares_of(votes), self.top or 1)
                labels = final.classes_[codes]
            else:
                labels, shares = predict_top(final, inputs, self.top or 1)
            # A class with no probability at all, such as one that no neighbour has, is not ranked.
            labels = np.where(shares > 0, labels.astype(object), None)
            columns = (self._lists if self.several else self._ranks)(labels, shares)
        if votes:
            rows = self.training_rows
            indices = votes.indices + 1 if rows is None else rows[votes.indices]
            columns += [indices.tolist(), votes.distances.tolist()]
        return columns

    def _ranks(self, labels: Any, probabilities: Any) -> Columns:
        """A column of labels and a column of confidences for each rank."""
        confidences = as_confidence(probabilities)
        labels[confidences[:, 0] < self.min_confidence, 0] = None
        ranks = list(zip(labels.T.tolist(), confidences.T.tolist(), strict=True))
        ranks += [([None] * len(labels), [0.0] * len(labels))] * ((self.top or 1) - len(ranks))
        return list(chain.from_iterable(ranks))

    def _lists(self, labels: Any, probabilities: Any) -> Columns:
        """A column of lists of labels, and a column of lists of their confidences."""
        flat = np.fromiter(chain.from_iterable(probabilities), np.float64)
        confidences, least = iter(as_confidence(flat).tolist()), self.min_confidence
        pairs = (zip(row, confidences, strict=False) for row in labels)
        sure = [{label: p for label, p in row if label is not None and p >= least} for row in pairs]
        return [list(map(list, sure)), [list(row.values()) for row in sure]]
