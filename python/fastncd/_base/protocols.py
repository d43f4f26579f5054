"""What a model may be able to do. Code that needs an ability tests for its protocol.

Only methods are listed, so that ``isinstance`` and ``issubclass`` work before the model is fitted.
The protocol of the neighbour classifiers, `fastncd.neighbors.voting.Voter`, is beside its result.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from fastncd._base.arrays import Floats
    from fastncd._base.texts import Text, Texts


@runtime_checkable
class ProbabilisticClassifier(Protocol):
    """A classifier that gives each class a probability. The commands can predict with any."""

    def predict_proba(self, X: Texts) -> Floats:
        """Return a row for each text, and a column for each of ``classes_``."""


@runtime_checkable
class ByteScorer(Protocol):
    """A classifier that can say what each byte of a text costs under each class."""

    def byte_costs(self, text: Text) -> Floats:
        """Return a row for each class, and a column for each byte."""
