"""Finding a text's nearest neighbours, with no labels."""

from typing import Any, TypeVar

from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState
from fastncd._base.texts import Texts, as_bytes
from fastncd.neighbors.base import NeighborsBase

_Self = TypeVar("_Self", bound="NearestNeighbors")


class NearestNeighbors(NeighborsBase):
    """Find the texts that compress best together with a query.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours `kneighbors` returns.
    search : {"exact", "index"}, default="exact"
        ``"index"`` predicts which training texts are near, and measures only those.
        Every distance is still exact, but a neighbour may be missed; `recall` says how often.
    candidates : int, optional
        How many distinct texts the index measures for a query. More are slower and miss fewer
        neighbours. By default the number adapts to each query.
    compressor, level, metric, separator, order, engine, n_jobs
        As in `fastncd.cdist`.

    Examples
    --------
    >>> texts = ["the cat sat on the mat", "shares fell on Monday", "the cat sat on the sofa"]
    >>> finder = NearestNeighbors(1).fit(texts)
    >>> finder.kneighbors(["shares fell on Friday"], return_distance=False)
    array([[1]])
    >>> finder.kneighbors(return_distance=False)[[0, 2], 0]
    array([2, 0])
    """

    @writes
    def fit(self: _Self, X: Texts, y: object = None) -> _Self:
        """Prepare the texts to search. `y` is ignored."""
        self._check_parameters()
        self._corpus = self._prepare(as_bytes(X, "X"))
        return self

    @writes
    def partial_fit(self: _Self, X: Texts, y: object = None) -> _Self:
        """Add texts to search, without preparing the old ones again. `y` is ignored."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self.corpus_.extend(as_bytes(X, "X"))
        return self

    @reads
    def saved_state(self) -> dict[str, Any]:
        """What a model file holds beside the parameters."""
        return {"texts": self.corpus_.texts.copy()}

    def restore_state(self, state: SavedState) -> None:
        """Become fitted from a model file."""
        self.fit(state.texts())

    def _check_parameters(self) -> None:
        self._k()
