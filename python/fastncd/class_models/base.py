"""What the classifiers with a model for each class share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastncd._base.arrays import Floats
from fastncd._base.estimator import Classifier
from fastncd._base.rwlock import reads
from fastncd._base.saved_state import SavedState
from fastncd._base.texts import Text, Texts, as_bytes, text_bytes

# The most (text, class) pairs that are scored at once.
_BLOCK = 1 << 18
# The most (byte, class) pairs that `byte_costs` returns: 1 GiB.
_MAX_BYTE_COSTS = 1 << 27


class ClassModelClassifier(Classifier, ABC):
    """A classifier that scores a text under every class. It is pickled as its saved state."""

    # The attributes that `restore_state` sets.
    _FITTED: ClassVar[tuple[str, ...]]

    @reads
    def predict(self, X: Texts) -> NDArray[Any]:
        """Return the label of each text."""
        winners = self._in_blocks(X, lambda texts: self._probabilities(texts).argmax(axis=1))
        labels: NDArray[Any] = self.classes_.take(winners)
        return labels

    @reads
    def predict_proba(self, X: Texts) -> Floats:
        """Return each text's probability of each class, in the order of `classes_`."""
        return self._in_blocks(X, self._probabilities)

    @abstractmethod
    def _probabilities(self, texts: list[bytes]) -> Floats:
        """A row for each text, and a column for each class."""

    @abstractmethod
    def saved_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore_state(self, state: SavedState) -> None: ...

    def _in_blocks(self, X: Texts, job: Callable[[list[bytes]], NDArray[Any]]) -> NDArray[Any]:
        self.check_fitted()
        texts = as_bytes(X, "X")
        size = max(_BLOCK // max(len(self.classes_), 16), 16)
        if len(texts) <= size:
            return job(texts)
        return np.concatenate([job(texts[i : i + size]) for i in range(0, len(texts), size)])

    def _text_to_explain(self, text: Text) -> bytes:
        self.check_fitted()
        data, most = text_bytes(text), _MAX_BYTE_COSTS // len(self.classes_)
        if len(data) > most:
            raise ValueError(
                f"text has {len(data):,} bytes; with {len(self.classes_):,} classes, byte_costs "
                f"takes at most {most:,}"
            )
        return data

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in self._FITTED}
        return state | {"_saved": self.saved_state()} if hasattr(self, "classes_") else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({key: value for key, value in state.items() if key != "_saved"})
        if "_saved" in state:
            self.restore_state(SavedState(state["_saved"]))
