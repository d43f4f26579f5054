"""One batch of texts through any model. Local runs and cluster workers both use this."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastncd._base.pipelines import final_step, prepared
from fastncd._base.protocols import ProbabilisticClassifier
from fastncd.neighbors.voting import Voter

# Enough to rank by, and it hides the last bits, which in matrix products vary with the batch.
_DECIMALS = 6


class Answer(NamedTuple):
    """A batch's output columns, and how long they took."""

    columns: list[list[Any]]
    seconds: float


@dataclass(frozen=True)
class Predictor:
    """A fitted classifier, and what to report with each prediction."""

    model: Any
    neighbors: bool = False
    #: The row of each training text in its file; by default its position, counted from 1.
    training_rows: NDArray[np.integer[Any]] | None = None

    def __post_init__(self) -> None:
        final = final_step(self.model)
        if not isinstance(final, ProbabilisticClassifier):
            raise ValueError(f"{type(final).__name__} is not a classifier with probabilities")
        if self.neighbors and not isinstance(final, Voter):
            raise ValueError("`neighbors` applies to the methods ncd and lz77 only")

    @property
    def classes(self) -> list[Any]:
        """The labels that can be predicted."""
        return list(final_step(self.model).classes_.tolist())

    @property
    def schema(self) -> dict[str, str]:
        """The name and kind of each column of an answer."""
        kinds = {int: "int", bool: "bool", float: "float"}
        schema = {"prediction": kinds.get(type(self.classes[0]), "text"), "confidence": "float"}
        if self.neighbors:
            schema |= {"neighbor_rows": "ints", "neighbor_distances": "floats"}
        return schema

    def __call__(self, texts: Sequence[str | bytes]) -> Answer:
        """Predict each text; an empty one gets None in every column."""
        started = time.perf_counter()
        present = [text for text in texts if text]
        columns = self._columns(present) if present else [[] for _ in self.schema]
        if len(present) < len(texts):
            columns = [
                [next(values) if text else None for text in texts] for values in map(iter, columns)
            ]
        return Answer(columns, time.perf_counter() - started)

    def _columns(self, texts: list[str | bytes]) -> list[list[Any]]:
        final, inputs = final_step(self.model), prepared(self.model, texts)
        extra = []
        if isinstance(final, Voter):
            votes = final.vote(inputs)
            winners, confidence = votes.winners, votes.confidence
            if self.neighbors:
                rows = self.training_rows
                extra = [
                    votes.indices + 1 if rows is None else rows[votes.indices],
                    votes.distances,
                ]
        else:
            probabilities = final.predict_proba(inputs)
            winners, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        arrays = [final.classes_[winners], confidence.astype(np.float64).round(_DECIMALS), *extra]
        return [array.tolist() for array in arrays]
