"""The labels of a neighbour classifier's training texts, in the form that a vote needs.

A text votes for one number. With one label a text, that is the number of its class. With several,
each distinct set of labels gets a number (the label powerset), and a label's share of a vote is
the summed share of the sets that hold it.
"""

from itertools import chain

import numpy as np

from fastncd._base.arrays import Floats, Ints, Mask
from fastncd._base.labels import Targets
from fastncd._base.ranking import chosen_entries, top_columns
from fastncd._base.weights import class_sizes
from fastncd.neighbors.voting import Votes


class TrainingLabels:
    """The labels and the sample weight of each training text, and their totals."""

    def __init__(self, targets: Targets, weights: Floats) -> None:
        self.targets, self.weights = targets, weights
        self.several, n_classes = targets.form != "single", len(targets.classes)
        #: What each text votes for, and the labels that each such number stands for.
        self.codes, self.sets = number_sets(targets)
        self.sizes = class_sizes(self.codes, weights, 0 if self.several else n_classes)
        self.label_sizes = class_sizes(targets.codes, weights[targets.rows], n_classes)
        self.n_voters = int(np.count_nonzero(weights))
        self._members = self.sets.matrix() if self.several else None

    def typical_class_size(self) -> int:
        """The median number of texts that can vote for a label."""
        counts = np.bincount(self.targets.codes[self.weights[self.targets.rows] > 0])
        sizes = np.sort(counts[counts > 0])
        return int(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1

    def shares(self, votes: Votes, factors: Floats | None = None) -> Floats:
        """Each label's share of each vote. With several labels, `factors` multiply their odds."""
        shares = votes.probabilities(len(self.sizes), self._members)
        if factors is None or not self.several:
            return shares
        return factors * shares / (factors * shares + (1 - shares))

    def choose(self, votes: Votes, factors: Floats | None = None) -> tuple[Ints, Floats, Ints]:
        """The labels to predict for each text, as `chosen_entries` gives them."""
        if not self.several:
            return votes.winners, votes.confidence, np.ones_like(votes.winners)
        shares = self.shares(votes, factors)
        return chosen_entries(shares, by_expected_count(shares))

    def score(self, votes: Votes, truth: Ints, weights: Floats) -> float:
        """The mean of micro and macro F1. With one label a text, micro F1 is the accuracy.

        Fitting does not import scikit-learn, which has both.
        """
        n_classes, rows = len(self.targets.classes), np.arange(len(truth))
        true_rows, truth = (
            (rows, truth) if self._members is None else self._members[truth].nonzero()
        )
        given, _, counts = self.choose(votes)
        given_rows = rows.repeat(counts)
        hits = np.isin(given_rows * n_classes + given, true_rows * np.intp(n_classes) + truth)
        actual = np.bincount(truth, weights[true_rows], n_classes)
        both = actual + np.bincount(given, weights[given_rows], n_classes)
        right = np.bincount(given, weights[given_rows] * hits, n_classes)
        if not (seen := actual > 0).any():
            return 0.0
        return float(right.sum() / both.sum() + (right[seen] / both[seen]).mean())


def by_expected_count(shares: Floats) -> Mask:
    """Each row's largest shares, as many as the voters have labels on average, and their equals.

    >>> by_expected_count(np.array([[0.9, 0.3, 0.4], [0.1, 0.2, 0.0]])).tolist()
    [[True, False, True], [False, False, False]]
    """
    counts = (shares.sum(axis=1) + 0.5).astype(np.intp)
    _, ranked = top_columns(shares, int(counts.max(initial=1)))
    least = np.where(counts > 0, ranked[np.arange(len(shares)), counts - 1], np.inf)
    return shares >= least[:, None]


def number_sets(targets: Targets) -> tuple[Ints, Targets]:
    """The number that each text votes for, and with several labels the distinct sets, sorted."""
    if targets.form == "single":
        return targets.codes, targets
    rows = list(map(tuple, targets.split(targets.codes)))
    numbers = {labels: number for number, labels in enumerate(sorted(set(rows)))}
    codes = np.fromiter(chain.from_iterable(numbers), np.intp)
    sets = targets._replace(codes=codes, starts=np.cumsum([0, *map(len, numbers)]))
    return np.fromiter(map(numbers.__getitem__, rows), np.intp, len(rows)), sets
