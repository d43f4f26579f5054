"""Turning neighbours into decisions.

One search gives `Ballots`; `vote` then counts them for any k, weighting and tie rule. It never sees
a query's own label. A class's tally is kept in the column of its nearest neighbour, so the work
does not grow with the number of classes and no decision depends on how the classes are named.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from fastncd._base.arguments import check_choice
from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._base.labels import Classes
from fastncd._base.progress import Progress
from fastncd._base.texts import Texts
from fastncd.distance.options import Compressor

WEIGHTS = ("linear", "uniform", "distance")
TIE_BREAKS = ("decrement", "nearest", "distance", "prior", "random")

# Sums this close, relative to their size, differ only by rounding: 0.1 + 0.2 ties with 0.3.
_ROUNDING = 1e-9
# The share by which a tie's winner is raised, so that the argmax of the probabilities finds it.
_WINNING_MARGIN = 1e-12


@dataclass(frozen=True)
class Ballots:
    """The neighbours of some queries: one row a query, nearest first.

    Linear weights measure from the first neighbour that does not vote, so search for one more than
    the largest k wherever the training set has one.

    Attributes
    ----------
    distances, indices : ndarray of shape (n_queries, n_found)
        As ``kneighbors`` returns them.
    codes : ndarray of shape (n_queries, n_found)
        Each neighbour's class number.
    identical : ndarray of shape (n_queries, n_found)
        Whether the neighbour is the query, byte for byte.
    fingerprints : ndarray of shape (n_queries,)
        A checksum of each query. Random tie-breaks draw from it, not from the row's position.
    """

    distances: Floats
    indices: Ints
    codes: Ints
    identical: Mask
    fingerprints: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, queries: Mask) -> "Ballots":
        return Ballots(*(getattr(self, field.name)[queries] for field in fields(self)))

    @property
    def max_k(self) -> int:
        """The most neighbours that can vote."""
        return int(self.codes.shape[1])

    @classmethod
    def gather(
        cls,
        queries: Sequence[bytes],
        references: Sequence[bytes],
        reference_codes: Ints,
        distances: Floats,
        indices: Ints,
    ) -> "Ballots":
        """Make ballots from the result of a search for `queries` among `references`."""
        rows = zip(queries, indices.tolist(), strict=True)
        identical = [references[index] == query for query, row in rows for index in row]
        return cls(
            distances,
            indices,
            reference_codes[indices],
            np.array(identical, np.bool_).reshape(indices.shape),
            np.array([zlib.crc32(query) for query in queries], np.uint64),
        )


@dataclass(frozen=True)
class Votes:
    """The outcome of `vote`.

    Attributes
    ----------
    winners : ndarray of shape (n_queries,)
        The winning class numbers.
    distances, indices, codes, weights : ndarray of shape (n_queries, k)
        The neighbours that voted, and the weight of each.
    shares : ndarray of shape (n_queries, k)
        Each class's share of the vote, in the column of its nearest neighbour; 0 elsewhere.
    leading : ndarray of shape (n_queries, k)
        In the same columns, the classes with the highest tally, before any tie was broken.
    finalists : ndarray of shape (n_queries, k)
        Those of them that the tie rule left. The nearest of these won.
    """

    winners: Ints
    distances: Floats
    indices: Ints
    codes: Ints
    weights: Floats
    shares: Floats
    leading: Mask
    finalists: Mask

    @property
    def tied(self) -> Mask:
        """Whether each vote needed the tie rule."""
        return np.asarray(self.leading.sum(axis=1) > 1)

    @property
    def confidence(self) -> Floats:
        """The winner's share of each vote."""
        return np.asarray(self.shares.max(axis=1))

    def leads(self, codes: Ints) -> Mask:
        """Whether each query's class in `codes` had the highest tally, before ties were broken."""
        return np.asarray((self.leading & (self.codes == codes[:, None])).any(axis=1))

    def probabilities(self, n_classes: int) -> Floats:
        """Every class's share of each vote. The argmax of a row is its winner."""
        table = np.zeros((len(self.winners), n_classes))
        rows, columns = np.nonzero(self.shares)
        table[rows, self.codes[rows, columns]] = self.shares[rows, columns]
        return table


@runtime_checkable
class Voter(Protocol):
    """A classifier that decides by a vote of training texts, and can say which ones voted."""

    if TYPE_CHECKING:  # At run time only methods are checked, which works before fitting too.
        classes_: Classes
        compressor: Compressor
        search: str

        @property
        def n_neighbors_(self) -> int: ...

    def vote(self, X: Texts, *, progress: Progress = None) -> Votes:
        """Return the outcome of each text's vote."""


def check_rules(weights: str, tie_break: str) -> None:
    """Refuse a weighting or a tie rule that does not exist."""
    check_choice("weights", weights, WEIGHTS)
    check_choice("tie_break", tie_break, TIE_BREAKS)


def vote(
    ballots: Ballots,
    k: int,
    *,
    weights: str = "linear",
    tie_break: str = "decrement",
    class_counts: Ints | None = None,
    class_weights: Floats | None = None,
    seed: int = 0,
) -> Votes:
    """Let the nearest `k` neighbours of each query vote.

    Parameters
    ----------
    ballots : Ballots
    k : int
    weights, tie_break : str
        As in `NCDClassifier`.
    class_counts : ndarray of shape (n_classes,), optional
        The size of each training class. ``tie_break="prior"`` needs it.
    class_weights : ndarray of shape (n_classes,), optional
        A positive factor on the votes for each class.
    seed : int
        For ``tie_break="random"``.

    Examples
    --------
    >>> distances, indices = np.array([[0.1, 0.2, 0.3]]), np.array([[0, 1, 2]])
    >>> references, codes = [b"a", b"b", b"c"], np.array([0, 1, 1])
    >>> ballots = Ballots.gather([b"?"], references, codes, distances, indices)
    >>> [vote(ballots, k, weights="uniform").winners.item() for k in (1, 2, 3)]
    [0, 0, 1]
    """
    check_rules(weights, tie_break)
    if not 1 <= k <= ballots.codes.shape[1]:
        raise ValueError(f"k must be from 1 to {ballots.codes.shape[1]}; got {k}")
    codes, distances = ballots.codes[:, :k], ballots.distances[:, :k]
    power = _neighbor_weights(ballots, k, weights)
    if class_weights is not None:
        power = power * class_weights[codes]

    cells = _tally_cells(codes)
    tallies = _add_up(cells, power)
    top = tallies.max(axis=1, keepdims=True)
    finalists = leading = tallies >= top * (1 - _ROUNDING)
    any_tied = np.count_nonzero(leading) > len(codes)
    if any_tied:
        rank = _tie_ranks(ballots, cells, power > 0, tie_break, class_counts, seed)
        rank = np.where(leading, rank, np.inf)
        best = rank.min(axis=1, keepdims=True)
        finalists = leading & (rank <= best + abs(best) * _ROUNDING)
    chosen = np.arange(len(codes)), finalists.argmax(axis=1)
    if any_tied:
        tallies = np.where(leading, top, tallies)
        tallies[chosen] *= 1 + _WINNING_MARGIN * (leading.sum(axis=1) > 1)
    shares = tallies / tallies.sum(axis=1, keepdims=True)
    return Votes(
        codes[chosen], distances, ballots.indices[:, :k], codes, power, shares, leading, finalists
    )


def _neighbor_weights(ballots: Ballots, k: int, scheme: str) -> Floats:
    """Finite weights, none negative, with at least one above zero in each row."""
    distances = ballots.distances[:, :k]
    if scheme == "uniform":
        return np.ones(distances.shape)
    power: Floats
    if scheme == "distance":
        # As a distance falls to zero, its inverse takes the whole vote.
        touching = distances <= 0
        inverse = 1 / np.maximum(distances, 1e-100)
        power = np.where(touching[:, :1], touching, inverse)
    elif k < ballots.distances.shape[1]:
        power = ballots.distances[:, k : k + 1] - distances
        power[power[:, 0] <= 0] = 1
    else:
        power = np.ones(distances.shape)
    identical = ballots.identical[:, :k]
    if np.count_nonzero(identical):
        power = np.where(identical.any(axis=1, keepdims=True), identical, power)
    return power


def _tally_cells(codes: Ints) -> Ints:
    """For each neighbour, the flat position of the first neighbour of its class in its row."""
    keys = (codes * len(codes) + np.arange(len(codes))[:, None]).ravel()
    order = keys.argsort(kind="stable")
    return order[keys[order].searchsorted(keys)].reshape(codes.shape)


def _add_up(cells: Ints, values: Floats) -> Floats:
    sums = np.bincount(cells.ravel(), values.ravel(), cells.size)
    return sums.astype(np.float64, copy=False).reshape(cells.shape)


def _tie_ranks(
    ballots: Ballots, cells: Ints, voters: Mask, rule: str, class_counts: Ints | None, seed: int
) -> Floats:
    """Rank each class in its tally's column. Of the tied classes, the lowest rank wins."""
    k = cells.shape[1]
    if rule == "decrement":
        # Dropping neighbours from the far end takes a tied class out of the lead as soon as it
        # loses one vote, so the class left is the one whose last voter comes first.
        last = np.zeros(cells.size)
        np.maximum.at(last, cells.ravel(), (voters * np.arange(float(k))).ravel())
        return last.reshape(cells.shape)
    if rule == "distance":
        return _add_up(cells, ballots.distances[:, :k] * voters)
    if rule == "prior":
        if class_counts is None:
            raise ValueError("tie_break='prior' needs class_counts")
        return -class_counts[ballots.codes[:, :k]].astype(np.float64)
    if rule == "random":
        streams = _scramble(ballots.fingerprints ^ np.uint64((seed << 32) % 2**64))
        draws = _scramble(np.add.outer(streams, np.arange(k, dtype=np.uint64)))
        return draws.astype(np.float64)
    # Only a neighbour that votes counts: beside an identical text, a nearer one has no weight.
    first = np.full(cells.size, float(k))
    np.minimum.at(first, cells.ravel(), np.where(voters, np.arange(float(k)), k).ravel())
    return first.reshape(cells.shape)


def _scramble(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64: a separate random stream for each query, without a generator for each."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
