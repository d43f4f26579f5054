"""The mixture as a scikit-learn classifier. The model itself is in the extension."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastncd._base.arguments import thread_count, whole_number
from fastncd._base.arrays import Floats
from fastncd._base.labels import Labels, Targets, encode_targets, saved_form
from fastncd._base.progress import Progress, reporting
from fastncd._base.ranking import LabelLists, as_lists, join_entries
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState
from fastncd._base.texts import Text, Texts, as_bytes, text_bytes
from fastncd._base.weights import (
    check_class_weight_keys,
    check_sample_weight,
    class_factors,
    class_sizes,
)
from fastncd._native import Mixture
from fastncd.class_models.base import ClassModelClassifier

_COMPACT_BYTES = 8_500_000
# No trained number comes near this, and with smaller ones no score can overflow.
_LARGEST = 1e6


class MixtureClassifier(ClassModelClassifier):
    """A linear model over character n-grams, words and word pairs. It is the most accurate here.

    A phrase's weight for a class is that of a linear SVM plus that of naive Bayes. Held-out
    training texts decide how much each counts, and calibrate the probabilities. There is nothing to
    tune, and one text a class is enough. The model holds no training text, and depends neither on
    the order of the training rows nor on the threads.

    Parameters
    ----------
    compact : bool, default=False
        Prune the table of weights to 8.5 MB. Otherwise it takes at most 140 MB.
    class_weight : "balanced", dict or None, default=None
        Add the log of a factor to each class's score, after training. ``"balanced"`` treats all
        classes as equally common.
    n_jobs : int, default=-1
        Threads; -1 is every core.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    pruning_cost_ : float or None
        After a compact fit, the accuracy that pruning cost on held-out rows.

    Examples
    --------
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = MixtureClassifier().fit(texts, ["sport", "money"])
    >>> model.predict(["Will interest rates fall?", "What a goal!"])
    array(['money', 'sport'], dtype=object)
    """

    takes_several_labels = True
    pruning_cost_: float | None = None
    _FITTED = ("_mixture", "classes_", "label_form_")

    def __init__(
        self,
        *,
        compact: bool = False,
        class_weight: str | Mapping[Any, float] | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.compact = compact
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    @writes
    def fit(
        self,
        X: Texts,
        y: Labels,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress = None,
    ) -> "MixtureClassifier":
        """Learn from the texts `X` and from `y`: labels, lists of labels, or a 0/1 matrix.

        A `sample_weight` of 2 is the same as two copies of the row, and one of 0 as none.
        `progress` is True for a bar, or a function of the work done and the work in all.
        """
        texts = as_bytes(X, "X")
        targets = encode_targets(y, len(texts))
        self._fit(texts, targets, check_sample_weight(sample_weight, len(texts)), progress)
        return self

    def _fit(
        self, texts: list[bytes], targets: Targets, weights: Floats, progress: Progress = None
    ) -> None:
        if not isinstance(self.compact, bool | np.bool_):
            raise ValueError(f"compact must be True or False, not {self.compact!r}")
        classes, codes, starts, form = targets
        check_class_weight_keys(self.class_weight, classes)
        sizes = class_sizes(codes, weights[targets.rows], len(classes))
        factors = class_factors(self.class_weight, classes, sizes)
        with reporting(progress, "Fitting") as report:
            self._mixture, self.pruning_cost_ = Mixture.fit(
                texts,
                codes.astype(np.uint16),
                starts,
                weights,
                form != "single",
                [0.0] * len(classes) if factors is None else np.log(factors).tolist(),
                _COMPACT_BYTES if self.compact else None,
                thread_count(self.n_jobs),
                report and (lambda done: report(done, Mixture.PROGRESS)),
            )
            if report:
                report(Mixture.PROGRESS, Mixture.PROGRESS)
        self.classes_, self.label_form_ = classes, form

    @reads
    def predict(self, X: Texts) -> Any:
        """Return each text's label, or its labels in the form that `y` had."""
        if self.label_form_ != "single":
            return self._labels(X)[0].decode()
        codes = self._fitted().best(as_bytes(X, "X"), thread_count(self.n_jobs))
        return self.classes_[codes]

    @reads
    def predict_labels(self, X: Texts) -> LabelLists:
        """Return the labels that `predict` gives each text, the likeliest first, and their
        probabilities."""
        return as_lists(*self._labels(X))

    @reads
    def predict_top(self, X: Texts, k: int) -> tuple[NDArray[Any], Floats]:
        """Return each text's `k` likeliest labels and their probabilities, the likeliest first."""
        mixture, k = self._fitted(), min(whole_number("k", k, least=1), len(self.classes_))
        codes, probabilities, _ = mixture.top(as_bytes(X, "X"), k, thread_count(self.n_jobs))
        return self.classes_[codes.reshape(-1, k)], probabilities.reshape(-1, k)

    @reads
    def predict_proba(self, X: Texts) -> Floats:
        """Return each text's probability of each class, in the order of `classes_`."""
        return self._rows(X, calibrated=True)

    @reads
    def decision_function(self, X: Texts) -> Floats:
        """Return each text's score under each class, before calibration.

        Two classes give one score, which is positive for the second. Each of several labels is
        predicted if its score is positive.
        """
        scores = self._rows(X, calibrated=False) - self._thresholds()
        two_classes = self.label_form_ == "single" and len(self.classes_) == 2
        return scores[:, 1] - scores[:, 0] if two_classes else scores

    @reads
    def contributions(self, text: Text, codes: Sequence[int]) -> tuple[Floats, Floats]:
        """Return what each byte of `text` adds to the score of some classes, and their biases.

        `codes` are positions in `classes_`. The first array has a row for each, whose sum plus the
        bias is that class's score.
        """
        mixture, data = self._fitted(), text_bytes(text)
        chosen = np.arange(len(self.classes_))[list(codes)]
        by_byte = mixture.contributions(data, chosen.tolist()).reshape(len(chosen), len(data))
        return by_byte, (np.array(mixture.numbers()[1]) - self._thresholds())[chosen]

    @reads
    def byte_costs(self, text: Text) -> Floats:
        """Return the nats that each byte of `text` (a column) costs under each class (a row).

        A cost is minus the byte's `contributions`, so only the differences between classes have a
        meaning.
        """
        data, codes = self._text_to_explain(text), list(range(len(self.classes_)))
        return -self._mixture.contributions(data, codes).reshape(len(codes), len(data))

    def _fitted(self) -> Mixture:
        self.check_fitted()
        return self._mixture

    def _rows(self, X: Texts, calibrated: bool) -> Floats:
        cells = self._fitted().rows(as_bytes(X, "X"), calibrated, thread_count(self.n_jobs))
        return cells.reshape(-1, len(self.classes_))

    def _labels(self, X: Texts) -> tuple[Targets, Floats]:
        chosen = self._fitted().top(as_bytes(X, "X"), None, thread_count(self.n_jobs))
        return join_entries(self, [chosen])

    def _thresholds(self) -> Floats:
        return np.array(0.0 if self.label_form_ == "single" else self._mixture.numbers()[2][1:])

    @reads
    def saved_state(self) -> dict[str, Any]:
        weighting, biases, calibration = map(np.array, self._fitted().numbers())
        return {
            "classes": self.classes_.tolist(),
            "table": self._mixture.table(),
            "weighting": weighting,
            "biases": biases,
            "calibration": calibration,
        } | ({} if self.label_form_ == "single" else {"label_form": self.label_form_})

    def restore_state(self, state: SavedState) -> None:
        # Format version 1 has the training texts, and no table.
        if state.version == 1:
            texts, classes, codes = state.labelled_texts()
            targets = Targets(classes, codes, np.arange(len(texts) + 1), "single")
            self._fit(texts, targets, np.ones(len(texts)))
            return
        classes, form = state.classes(), saved_form(state.get("label_form"))
        if state.version == 2:
            self._mixture = _from_version_2(state, len(classes))
        else:
            self._mixture = _from_version_3(state, len(classes), form != "single")
        self.classes_, self.label_form_ = classes, form


def _from_version_3(state: SavedState, n_classes: int, several: bool) -> Mixture:
    weighting, biases, calibration = (
        state.array(key, np.float64, (size,), _LARGEST).tolist()
        for key, size in [
            ("weighting", 3),
            ("biases", n_classes),
            ("calibration", 1 + n_classes if several else 4),
        ]
    )
    sound = 0 <= calibration[0] <= 1 and (several or abs(calibration[3]) <= 1)
    if weighting[0] < 0 or min(weighting[1:]) < 1 or not sound:
        raise ValueError("the saved weighting or calibration is out of range")
    return Mixture(state.blob("table"), weighting, biases, calibration, several)


def _from_version_2(state: SavedState, n_classes: int) -> Mixture:
    """Convert a mixture of format version 2. Its neighbours and its repeated texts are dropped."""
    biases, log_factors, midpoints = (
        state.array(key, np.float64, (n_classes,), _LARGEST)
        for key in ("biases", "log_factors", "lead_thresholds")
    )

    # The factor of its scores at the margin where today's temperature is 1.
    power = state.number("power", -1.0, 1.0)
    factor = min(max(state.number("scale", 0.0, _LARGEST) * 5**power, 1e-3), 1e3)
    # It scaled no long or late token down.
    weighting = [state.number("start_boost", 0.0, 100.0), _LARGEST, _LARGEST]
    biases = (factor * biases + log_factors).clip(-_LARGEST, _LARGEST)
    # Its threshold was on the margin alone, and few texts have a coverage below a quarter.
    midpoint = np.log(max(factor * midpoints.mean() / 4, 0.1))
    calibration = [state.number("noise", 0.0, 1.0), midpoint, 4.0, -power]
    return Mixture(state.blob("table"), weighting, biases.tolist(), calibration, False, factor)
