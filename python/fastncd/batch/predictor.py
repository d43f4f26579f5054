"""Predicting one batch of texts with any model, in this process or on a cluster's worker."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastncd._base.pipelines import final_step, prepared
from fastncd.batch.task import Answer, Schema
from fastncd.neighbors.voting import Voter
from fastncd.scoring.confidence import (
    MAX_PROBABILITIES,
    as_confidence,
    check_classifier,
    top_classes,
)

#: The most classes to report for a text. Each costs one pass over the probabilities.
MAX_TOP = 100


@dataclass(frozen=True)
class Predictor:
    """A fitted classifier, and what to report with each prediction."""

    model: Any
    neighbors: bool = False
    #: The row of each training text in its file; by default its position, counted from 1.
    training_rows: NDArray[np.integer[Any]] | None = None
    #: How many classes to report for each text, the prediction included.
    top: int = 1
    #: A prediction with a lower confidence is left empty.
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        check_classifier(self.model)
        if self.neighbors and not self.votes:
            raise ValueError("`neighbors` applies only to a model fitted by the method ncd or lz77")
        if not 1 <= self.top <= MAX_TOP:
            raise ValueError(f"`top` takes from 1 to {MAX_TOP} classes, not {self.top:,}")
        if not 0 <= self.min_confidence <= 1:
            raise ValueError(
                f"`min_confidence` is a share from 0 to 1, such as 0.8, not {self.min_confidence:g}"
            )

    @property
    def classes(self) -> list[Any]:
        """The labels that can be predicted."""
        return list(final_step(self.model).classes_.tolist())

    @property
    def max_rows(self) -> int:
        """The most texts to pass at once."""
        return MAX_PROBABILITIES // len(self.classes)

    @cached_property
    def schema(self) -> Schema:
        """The name and kind of each column of an answer."""
        kind = {int: "int", bool: "bool", float: "float"}.get(type(self.classes[0]), "text")
        schema = {"prediction": kind, "confidence": "float"}
        for rank in range(2, self.top + 1):
            schema |= {f"prediction_{rank}": kind, f"confidence_{rank}": "float"}
        if self.neighbors:
            schema |= {"neighbor_rows": "ints", "neighbor_distances": "floats"}
        return schema

    def __call__(self, texts: Sequence[str | bytes]) -> Answer:
        """Predict each text; an empty one gets None in every column."""
        started = time.perf_counter()
        present = list(filter(None, texts))
        columns = self._columns(present) if present else [[] for _ in self.schema]
        if len(present) < len(texts):
            columns = [
                [next(values) if text else None for text in texts] for values in map(iter, columns)
            ]
        return Answer(columns, time.perf_counter() - started)

    @cached_property
    def votes(self) -> bool:
        """Whether the model is a `Voter`. Testing for a protocol is slow, so it is done once."""
        return isinstance(final_step(self.model), Voter)

    @cached_property
    def _labels(self) -> NDArray[np.object_]:
        """The classes, followed by None for the class number -1."""
        return np.array([*self.classes, None], object)

    def _columns(self, texts: list[str | bytes]) -> list[list[Any]]:
        final, inputs = final_step(self.model), prepared(self.model, texts)
        neighbors = []
        if self.votes:
            votes = final.vote(inputs)
            if self.top == 1:
                codes, confidences = votes.winners[None], as_confidence(votes.confidence)[None]
            else:
                codes, confidences = top_classes(votes.probabilities(len(final.classes_)), self.top)
            if self.neighbors:
                rows = self.training_rows
                indices = votes.indices + 1 if rows is None else rows[votes.indices]
                neighbors = [indices.tolist(), votes.distances.tolist()]
        else:
            codes, confidences = top_classes(final.predict_proba(inputs), self.top)
        codes[0, confidences[0] < self.min_confidence] = -1
        ranks = zip(self._labels[codes].tolist(), confidences.tolist(), strict=True)
        return [column for rank in ranks for column in rank] + neighbors
