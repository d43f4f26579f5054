"""A trained mixture: how it scores texts, and how it is saved. This module needs no SciPy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastncd import _native
from fastncd._base.arrays import Floats
from fastncd._base.saved_state import SavedState
from fastncd.class_models.doubt import Prior
from fastncd.class_models.mixture.neighbors import N_NEIGHBOR_FEATURES, Neighbors, unsettled
from fastncd.class_models.mixture.outliers import DoubtCurve, log_familiarity
from fastncd.class_models.mixture.repeats import Repeats

# No trained number comes near this, and with smaller ones no score can overflow.
_LARGEST = 1e6
# The same for the sum of a repeated text's sample weights.
_LARGEST_COUNT = 1e120


class Calibration(NamedTuple):
    """How scores become probabilities. It does not change the order of the classes.

    One temperature does not suit all texts, so a text's scores are multiplied by
    ``scale * (1 + lead) ** power``, where its lead is its best score less its mean score.
    """

    scale: float
    power: float
    #: The share of labels that seem to be random, which caps the confidence in any text.
    noise: float

    def scales(self, leads: Floats) -> Floats:
        """The factors of the texts with these `leads`, as a column."""
        return np.asarray(self.scale * (1 + leads[:, None]) ** self.power)


@dataclass(frozen=True)
class Mixture:
    """The parts of a trained mixture, in the order in which they act on a text."""

    table: _native.PhraseTable
    #: The extra weight of a text's first words, with which `table` was trained.
    start_boost: float
    biases: Floats
    #: None in a compact model.
    neighbors: Neighbors | None
    neighbor_weights: Floats
    calibration: Calibration
    #: The log of each class's factor under ``class_weight``.
    log_factors: Floats
    familiarity: DoubtCurve
    lead: DoubtCurve
    prior: Prior
    repeats: Repeats

    def probabilities(self, texts: list[bytes], threads: int) -> Floats:
        """A row for each text, and a column for each class."""
        cells = self.table.scores(texts, threads).reshape(len(texts), len(self.biases) + 1)
        scores, familiarities = cells[:, :-1] + self.biases, cells[:, -1]
        rows, winners = np.arange(len(texts)), scores.argmax(axis=1)
        leads = np.maximum(scores[rows, winners] - _row_sums(scores) / len(self.biases), 0)
        in_class = (1 - self.calibration.noise) * (1 - self.lead.doubts(leads, winners))
        in_class *= 1 - self.familiarity.doubts(log_familiarity(familiarities), winners)
        if self.neighbors is not None and len(asked := np.flatnonzero(unsettled(scores))):
            features = self.neighbors.features([texts[row] for row in asked], threads)
            # A matrix product would round a text's score by its place in the batch.
            terms = zip(self.neighbor_weights, [scores[asked], *features], strict=True)
            scores[asked] = sum(weight * feature for weight, feature in terms)
        # Working in place saves more time than the arithmetic takes.
        scores *= self.calibration.scales(leads)
        scores += self.log_factors
        scores -= scores[rows, scores.argmax(axis=1), None]
        probabilities: Floats = np.exp(scores, out=scores)
        probabilities *= 1 / _row_sums(probabilities)[:, None]
        self.prior.flatten(probabilities, 1 - in_class)
        self.repeats.update(texts, probabilities)
        return probabilities

    def byte_scores(self, text: bytes) -> Floats:
        """The phrase weights' part of one text's scores, by class and byte."""
        return self.table.byte_scores(text).reshape(len(text), len(self.biases)).T

    def saved_state(self) -> dict[str, Any]:
        """The model as plain data."""
        state = {
            "table": self.table.to_bytes(),
            "start_boost": self.start_boost,
            "biases": self.biases,
            "neighbor_weights": self.neighbor_weights,
            **self.calibration._asdict(),
            "log_factors": self.log_factors,
            "familiarity_thresholds": self.familiarity.values,
            "familiarity_slope": self.familiarity.slope,
            "lead_thresholds": self.lead.values,
            "lead_slope": self.lead.slope,
            "class_shares": self.prior.shares,
            "repeat_keys": self.repeats.keys,
            "repeat_codes": self.repeats.codes.astype(np.uint16),
            "repeat_counts": self.repeats.counts,
            "repeat_concentration": self.repeats.concentration,
        }
        if self.neighbors is not None:
            state |= {"texts": self.neighbors.heads, "codes": self.neighbors.codes.astype(np.int32)}
        return state

    @classmethod
    def restore(cls, state: SavedState, n_classes: int, threads: int) -> "Mixture":
        """The model that `saved_state` describes. Damaged values are refused."""

        def by_class(key: str) -> Floats:
            return state.array(key, np.float64, (n_classes,), _LARGEST)

        def threshold(name: str) -> DoubtCurve:
            slope = _number(state, f"{name}_slope", 0, _LARGEST)
            return DoubtCurve(by_class(f"{name}_thresholds"), slope)

        shares = by_class("class_shares")
        if shares.min() < 0 or abs(shares.sum() - 1) > 1e-6:
            raise ValueError("the saved class shares are damaged")
        start_boost, neighbors = _number(state, "start_boost", 0, 100), None
        if "texts" in state or "codes" in state:
            texts = state.texts()
            neighbors = Neighbors(texts, state.codes(len(texts), n_classes), n_classes, threads)
        return cls(
            _native.PhraseTable(state.blob("table"), n_classes, start_boost),
            start_boost,
            by_class("biases"),
            neighbors,
            state.array("neighbor_weights", np.float64, (N_NEIGHBOR_FEATURES,), _LARGEST),
            Calibration(
                _number(state, "scale", 0, _LARGEST),
                _number(state, "power", -1, 1),
                _number(state, "noise", 0, 1),
            ),
            by_class("log_factors"),
            threshold("familiarity"),
            threshold("lead"),
            Prior(shares),
            _restore_repeats(state, n_classes),
        )


def _row_sums(cells: Floats) -> Floats:
    """The sum of each row. On short rows, ``einsum`` is several times as fast as ``sum``."""
    return np.asarray(np.einsum("ij->i", cells))


def _restore_repeats(state: SavedState, n_classes: int) -> Repeats:
    keys = state.array("repeat_keys", np.uint64, (None,))
    codes = state.array("repeat_codes", np.uint16, (len(keys),), n_classes - 1)
    counts = state.array("repeat_counts", np.float64, (len(keys),), _LARGEST_COUNT)
    # A text has at most one entry for each class.
    too_many = keys[n_classes:] == keys[: max(len(keys) - n_classes, 0)]
    if (keys[1:] < keys[:-1]).any() or too_many.any() or (counts < 0).any():
        raise ValueError("the saved repeated texts are damaged")
    concentration = _number(state, "repeat_concentration", 1e-3, _LARGEST)
    return Repeats(keys, codes.astype(np.intp), counts, concentration)


def _number(state: SavedState, key: str, least: float, most: float) -> float:
    value = state.get(key)
    if type(value) is not float or not least <= value <= most:
        raise ValueError(f"the saved {key} is missing or out of range")
    return value
