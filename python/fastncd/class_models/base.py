"""What the classifiers with a model for each class share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from fastncd._base.estimator import Classifier
from fastncd._base.saved_state import SavedState
from fastncd._base.texts import Text, text_bytes

# The most (byte, class) pairs that `byte_costs` returns: 1 GiB.
_MAX_BYTE_COSTS = 1 << 27


class ClassModelClassifier(Classifier, ABC):
    """A classifier that scores a text under every class. It is pickled as its saved state."""

    # The attributes that `restore_state` sets.
    _FITTED: ClassVar[tuple[str, ...]]

    @abstractmethod
    def saved_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore_state(self, state: SavedState) -> None: ...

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
