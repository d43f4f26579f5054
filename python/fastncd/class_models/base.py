"""What the classifiers with a model for each class share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastncd._base.labels import Classes, Codes, restore_classes, restore_codes
from fastncd._base.rwlock import reads
from fastncd._base.text_estimator import TextEstimator
from fastncd._base.texts import Text, Texts, as_bytes, text_bytes

Floats = NDArray[np.float64]

# The most (text, class) pairs that are scored at once.
_BLOCK = 1 << 18
# The most (byte, class) pairs that `byte_costs` returns: 1 GiB.
_MAX_BYTE_COSTS = 1 << 27


class ClassModelClassifier(ClassifierMixin, TextEstimator, ABC):  # type: ignore[misc]
    """A classifier that scores a text under every class.

    It is saved and pickled as its training texts, which are smaller than its models.
    """

    # The attributes that `_restore_state` sets.
    _FITTED: ClassVar[tuple[str, ...]]
    classes_: Classes

    @reads
    def predict(self, X: Texts) -> NDArray[Any]:
        """Return the label of each text."""
        winners = self._in_blocks(X, lambda texts: self._probabilities(texts).argmax(axis=1))
        return self.classes_.take(winners)

    @reads
    def predict_proba(self, X: Texts) -> Floats:
        """Return each text's probability of each class, in the order of `classes_`."""
        return self._in_blocks(X, self._probabilities)

    @abstractmethod
    def _scores(self, texts: list[bytes]) -> Floats:
        """Log probabilities, up to a constant a text."""

    @abstractmethod
    def _saved_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_state(self, state: dict[str, Any]) -> None: ...

    def _probabilities(self, texts: list[bytes]) -> Floats:
        return np.asarray(softmax(self._scores(texts), axis=1))

    def _in_blocks(self, X: Texts, job: Callable[[list[bytes]], NDArray[Any]]) -> NDArray[Any]:
        check_is_fitted(self)
        texts = as_bytes(X, "X")
        size = max(_BLOCK // max(len(self.classes_), 16), 16)
        return np.concatenate([job(texts[i : i + size]) for i in range(0, len(texts) or 1, size)])

    def _text_to_explain(self, text: Text) -> bytes:
        check_is_fitted(self)
        data, most = text_bytes(text), _MAX_BYTE_COSTS // len(self.classes_)
        if len(data) > most:
            raise ValueError(
                f"text has {len(data):,} bytes; with {len(self.classes_):,} classes, byte_costs "
                f"takes at most {most:,}"
            )
        return data

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in super().__getstate__().items() if k not in self._FITTED}
        return state | {"_saved": self._saved_state()} if hasattr(self, "classes_") else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({key: value for key, value in state.items() if key != "_saved"})
        if "_saved" in state:
            self._restore_state(state["_saved"])


def training_state(texts: list[bytes], classes: Classes, codes: Codes) -> dict[str, Any]:
    """Labelled texts, in the form that a model file holds."""
    return {"texts": texts, "classes": classes.tolist(), "codes": codes.astype(np.int32)}


def restore_training(state: dict[str, Any]) -> tuple[list[bytes], Classes, Codes]:
    """Check what `training_state` left in an untrusted file."""
    texts = state.get("texts")
    if not isinstance(texts, list) or set(map(type, texts)) != {bytes}:
        raise ValueError("the saved training texts are missing or damaged")
    classes = restore_classes(state.get("classes"))
    return as_bytes(texts), classes, restore_codes(state.get("codes"), len(texts), len(classes))
