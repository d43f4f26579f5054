"""The mixture as a scikit-learn classifier."""

from collections import Counter
from hashlib import blake2b
from typing import Any

import numpy as np

from fastncd._base.arguments import thread_count
from fastncd._base.labels import Codes, Labels, encode_labels
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState, labelled_state
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.class_models.base import ClassModelClassifier, Floats
from fastncd.class_models.mixture.calibration import calibrated
from fastncd.class_models.mixture.evidence import N_FEATURES, Evidence
from fastncd.class_models.mixture.weights import Learned, learn_weights


class MixtureClassifier(ClassModelClassifier):
    """Weigh many code lengths against each other. This is the most accurate classifier here.

    Each class gets codes for runs of 1 to 9 bytes, words and word pairs. What each code saves on a
    text, and the ``lz77`` distances to the nearest training texts, enter a softmax. Its weights are
    learned on held-out training texts. With few examples the weights stay near built-in ones, so
    one text a class is enough. There is nothing to tune, and the probabilities are calibrated.

    The result depends neither on the order of the training rows nor on the number of threads.
    Copies of a training text count once, under their commonest label.

    Parameters
    ----------
    n_jobs : int, default=-1
        Threads; -1 is every core.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.

    Examples
    --------
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = MixtureClassifier().fit(texts, ["sport", "money"])
    >>> model.predict(["Will interest rates fall?", "What a goal!"])
    array(['money', 'sport'], dtype=object)
    """

    _FITTED = ("_evidence", "_learned", "classes_")

    def __init__(self, *, n_jobs: int | None = -1) -> None:
        self.n_jobs = n_jobs

    @writes
    def fit(self, X: Texts, y: Labels) -> "MixtureClassifier":
        """Learn from the texts `X`, whose labels `y` are strings or integers."""
        texts, threads = as_bytes(X, "X"), thread_count(self.n_jobs)
        classes, codes = encode_labels(y, len(texts))
        evidence = Evidence(*_distinct_rows(texts, codes), len(classes), threads)
        self._learned = learn_weights(evidence, threads)
        self._evidence, self.classes_ = evidence, classes
        return self

    @reads
    def byte_costs(self, text: Text) -> Floats:
        """Return the nats that each byte of `text` (a column) costs under each class (a row).

        Costs are relative to a class that has seen none of the text's phrases, so most are below 0.
        The neighbours' and the biases' part in the decision belongs to no byte, and is left out.
        """
        data = self._text_to_explain(text)
        return -self._evidence.byte_scores(data, self._learned.weights)

    def _scores(self, texts: list[bytes]) -> Floats:
        weights, biases, calibration = self._learned
        scores = self._evidence.scores(texts, weights, thread_count(self.n_jobs)) + biases
        return calibrated(scores, calibration)

    @reads
    def saved_state(self) -> dict[str, Any]:
        self.check_fitted()
        state = labelled_state(self._evidence.texts, self.classes_, self._evidence.codes)
        return state | self._learned._asdict()

    def restore_state(self, state: SavedState) -> None:
        texts, classes, codes = state.labelled_texts()
        learned = Learned(
            _saved_numbers(state, "weights", N_FEATURES, 1e6),
            _saved_numbers(state, "biases", len(classes), 1e6),
            _saved_numbers(state, "calibration", 2, 20),
        )
        self._evidence = Evidence(texts, codes, len(classes), thread_count(self.n_jobs))
        self._learned, self.classes_ = learned, classes


def _distinct_rows(texts: list[bytes], codes: Codes) -> tuple[list[bytes], Codes]:
    """Each text once under its commonest labels, in a shuffled order that the texts decide.

    A copy left in would answer for its held-out twin, and teach the weights to trust rare phrases.
    """
    copies = Counter(zip(texts, codes.tolist(), strict=True))
    most: dict[bytes, int] = {}
    for (text, _), count in copies.items():
        most[text] = max(count, most.get(text, 0))
    winners = {code for (text, code), count in copies.items() if count == most[text]}
    # A class keeps its texts if it would otherwise have none.
    rows = [row for row, count in copies.items() if count == most[row[0]] or row[1] not in winners]
    kept = np.array([code for _, code in rows], np.intp)
    digests = b"".join([blake2b(text, digest_size=8).digest() for text, _ in rows])
    order = np.lexsort((kept, np.frombuffer(digests, "<u8")))
    return [rows[row][0] for row in order], kept[order]


def _saved_numbers(state: SavedState, key: str, count: int, largest: float) -> Floats:
    """No fit comes near `largest`, and beyond it a score could overflow."""
    values = state.get(key)
    if not (
        isinstance(values, np.ndarray)
        and values.dtype == np.float64
        and values.shape == (count,)
        and (np.abs(values) <= largest).all()
    ):
        raise ValueError(f"the saved {key} are missing or damaged")
    return values
