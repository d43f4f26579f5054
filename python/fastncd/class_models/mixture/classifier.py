"""The mixture as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastncd._base.arguments import thread_count
from fastncd._base.arrays import Floats
from fastncd._base.labels import Classes, Codes, Labels, encode_labels
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd._base.weights import check_class_weight_keys, check_sample_weight, class_factors
from fastncd.class_models.base import ClassModelClassifier
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.model import Mixture


class MixtureClassifier(ClassModelClassifier):
    """Weigh code lengths, trained phrase weights and NCD neighbours. It is the most accurate here.

    Each class gets code lengths for character n-grams, words and groups of words, and a weight for
    each such phrase that is trained to predict the label. Texts that those do not settle are also
    compared with the nearest training texts under ``lz77``. How much each source counts is learned
    on held-out training texts. There is nothing to tune, and one text a class is enough.

    The probabilities are calibrated. A text unlike the training texts gets a low confidence, and
    a text that training saw many times gets about the shares of its labels. The result depends
    neither on the order of the training rows nor on the threads.

    Parameters
    ----------
    compact : bool, default=False
        Keep only a pruned table of phrase weights, with no neighbours and no training text. The
        model is then under 10 MB and predicts several times as fast.
    class_weight : "balanced", dict or None, default=None
        Multiply each class's odds by a factor, after training. ``"balanced"`` gives the
        probabilities that would hold if all classes were equally common.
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

    _FITTED = ("_mixture", "classes_")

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
        self, X: Texts, y: Labels, sample_weight: ArrayLike | None = None
    ) -> "MixtureClassifier":
        """Learn from the texts `X`, whose labels `y` are strings or integers.

        A `sample_weight` of 2 is the same as two copies of the row, and one of 0 as none.
        """
        texts = as_bytes(X, "X")
        classes, codes = encode_labels(y, len(texts))
        self._fit(texts, classes, codes, check_sample_weight(sample_weight, len(texts)))
        return self

    def _fit(self, texts: list[bytes], classes: Classes, codes: Codes, weights: Floats) -> None:
        # Training needs SciPy, whose import takes longer than loading a model and predicting.
        from fastncd.class_models.mixture.training import train

        if not isinstance(self.compact, bool | np.bool_):
            raise ValueError(f"compact must be True or False, not {self.compact!r}")
        check_class_weight_keys(self.class_weight, classes)
        factors = class_factors(
            self.class_weight, classes, np.bincount(codes, weights, len(classes))
        )
        factors = np.ones(len(classes)) if factors is None else factors / factors.max()
        threads = thread_count(self.n_jobs)
        examples = Examples.merge(texts, codes, weights, len(classes))
        mixture = train(examples, np.maximum(factors, 1e-100), bool(self.compact), threads)
        self._mixture, self.classes_ = mixture, classes

    @reads
    def byte_costs(self, text: Text) -> Floats:
        """Return the nats that each byte of `text` (a column) costs under each class (a row).

        A cost is minus the weights of the phrases that cover the byte, so only the differences
        between classes have a meaning. The neighbours' and the biases' part in the decision belongs
        to no byte, and is left out.
        """
        data = self._text_to_explain(text)
        return -self._mixture.byte_scores(data)

    def _probabilities(self, texts: list[bytes]) -> Floats:
        return self._mixture.probabilities(texts, thread_count(self.n_jobs))

    @reads
    def saved_state(self) -> dict[str, Any]:
        self.check_fitted()
        return {"classes": self.classes_.tolist(), **self._mixture.saved_state()}

    def restore_state(self, state: SavedState) -> None:
        # Format version 1 has the training texts, and no table.
        if state.version == 1:
            texts, classes, codes = state.labelled_texts()
            self._fit(texts, classes, codes, np.ones(len(texts)))
            return
        classes = state.classes()
        self._mixture = Mixture.restore(state, len(classes), thread_count(self.n_jobs))
        self.classes_ = classes
