"""The vote of a query's nearest training texts. The extension does the counting.

One search gives `Ballots`, which `Rules.count` can count for any k, weighting and tie rule.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from fastncd._base.arguments import check_choice
from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._native import TIE_BREAKS, WEIGHTS, Ballots

__all__ = ["TIE_BREAKS", "WEIGHTS", "Ballots", "Rules", "SettledBy", "Votes"]


class SettledBy(IntEnum):
    """The step that settled a vote. Each step sees the classes that the one before left tied."""

    MAJORITY = 0
    TIE_BREAK = 1
    NEARER_NEIGHBOR = 2
    LARGER_CLASS = 3
    FIRST_LABEL = 4


@dataclass(frozen=True, repr=False)
class Votes:
    """The outcome of each query's vote. Classes are given by their positions in ``classes_``.

    Attributes
    ----------
    winners, confidence : ndarray of shape (n_queries,)
        The winning class, and its share of the vote.
    distances, indices, codes, weights : ndarray of shape (n_queries, k)
        The k nearest training texts by (distance, position), with their classes and the weights of
        their votes. Copies of the query that decided the vote are always among them.
    n_voters, total_weights : ndarray of shape (n_queries,)
        The number of texts that voted, and their summed weight. Texts that tie with the k-th vote
        too, though they are not listed.
    by_copies : ndarray of shape (n_queries,)
        Whether training texts that are identical to the query decided alone.
    settled_by : ndarray of shape (n_queries,)
        A value of `SettledBy`.
    """

    winners: Ints
    confidence: Floats
    distances: Floats
    indices: Ints
    codes: Ints
    weights: Floats
    n_voters: Ints
    total_weights: Floats
    by_copies: Mask
    settled_by: Ints
    # The last three arrays have an entry for each class that got votes, query after query.
    n_classes_voted: Ints
    class_codes: Ints
    class_shares: Floats
    class_leads: Mask

    def __repr__(self) -> str:
        return f"<Votes of {len(self.winners):,} queries, k={self.indices.shape[1]}>"

    @property
    def tied(self) -> Mask:
        """Whether each vote needed the tie rule."""
        return np.asarray(self.settled_by != SettledBy.MAJORITY)

    def leads(self, codes: Ints) -> Mask:
        """Whether each query's class in `codes` is a commonest one among its k listed neighbours.

        Jiang et al. (2023) scored in this way, taking the earlier of two texts at one distance.
        """
        # Each pair of a query and a class gets a number of its own, and the numbers are counted.
        pairs = self.codes * len(codes) + np.arange(len(codes))[:, None]
        _, positions, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        most = counts[positions].reshape(pairs.shape).max(axis=1)
        return np.asarray((self.codes == codes[:, None]).sum(axis=1) == most)

    def probabilities(self, n_classes: int, sets: Any = None) -> Floats:
        """Every class's share of each vote. The argmax of a row is its winner.

        If the classes are sets of labels, give their CSR matrix as `sets` for the labels' shares.
        """
        if sets is not None:
            parts = self.class_shares, self.class_codes, np.append(0, self.n_classes_voted.cumsum())
            by_set = type(sets)(parts, (len(self.winners), n_classes))
            # Rounding hides the margin by which the winner of a tie is raised.
            return np.asarray((by_set @ sets).toarray().round(9))
        table = np.zeros((len(self.winners), n_classes))
        queries = np.arange(len(table)).repeat(self.n_classes_voted)
        table[queries, self.class_codes] = self.class_shares
        return table


@dataclass(frozen=True)
class Rules:
    """How votes are counted. `weights` and `tie_break` are as in `NCDClassifier`.

    >>> ballots = Ballots.of_matrix(np.array([[0.1, 0.2, 0.3]]), np.array([0, 1, 1]), 3)
    >>> rules = Rules(class_sizes=np.array([1.0, 2.0]), weights="uniform")
    >>> [rules.count(ballots, k).winners.item() for k in (1, 2, 3)]
    [0, 0, 1]
    """

    #: The summed sample weight of each class.
    class_sizes: Floats
    weights: str = "linear"
    tie_break: str = "decrement"
    #: A factor above zero on the votes for each class.
    class_factors: Floats | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, WEIGHTS)
        check_choice("tie_break", self.tie_break, TIE_BREAKS)

    def count(self, ballots: Ballots, k: int) -> Votes:
        """Let the nearest `k` neighbours of each query vote."""
        if not 1 <= k <= ballots.max_k:
            raise ValueError(f"k must be from 1 to {ballots.max_k}; got {k}")
        columns = ballots.count(k, self)
        for name in "distances", "indices", "codes", "weights":
            columns[name] = columns[name].reshape(-1, k)
        return Votes(**columns)
