"""The labels of a neighbour classifier's training texts, in the form that a vote needs.

A text votes for one number. With one label a text, that is the number of its class. With several,
each distinct set of labels gets a number (the label powerset), and a label's share of a vote is
the summed share of the sets that hold it.
"""

from itertools import chain

import numpy as np

from fastncd._base.arrays import Floats, Ints
from fastncd._base.labels import Targets
from fastncd._base.ranking import chosen_entries
from fastncd._base.weights import class_sizes
from fastncd.neighbors.voting import Votes


class TrainingLabels:
    """The labels and the sample weight of each training text, and their totals."""

    def __init__(self, targets: Targets, weights: Floats) -> None:
        self.targets, self.weights = targets, weights
        self.several, n_classes = targets.form != "single", len(targets.classes)
        #: What each text votes for, and the labels that each such number stands for.
        self.codes, self.sets = _number_sets(targets) if self.several else (targets.codes, targets)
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
        if self._members is None:
            return votes.probabilities(len(self.targets.classes))
        from scipy.sparse import csr_matrix

        starts = np.append(0, votes.n_classes_voted.cumsum())
        shape = len(votes.winners), len(self.sizes)
        by_set = csr_matrix((votes.class_shares, votes.class_codes, starts), shape)
        # Rounding hides the order of the sums, and the margin by which a tie's winner is raised.
        shares: Floats = (by_set @ self._members).toarray().round(9)
        return shares if factors is None else factors * shares / (factors * shares + (1 - shares))

    def choose(self, votes: Votes, factors: Floats | None = None) -> tuple[Ints, Floats, Ints]:
        """The labels to predict for each text, as `chosen_entries` gives them.

        They are the m labels of the largest shares, for the m with the highest expected F1: twice
        their shares, over m plus all shares. No label at all is right as often as the neighbours
        that have none.
        """
        shares = self.shares(votes, factors)
        width = int(np.count_nonzero(shares, axis=1).max(initial=1))
        ranked = np.sort(np.partition(shares, -width)[:, -width:])[:, ::-1]
        sums = ranked.cumsum(axis=1)
        f1 = 2 * sums / (np.arange(1, width + 1) + sums[:, -1:])
        rows = np.arange(len(shares))
        is_empty = np.diff(self.sets.starts)[votes.class_codes] == 0
        voters = rows.repeat(votes.n_classes_voted)
        unlabelled = np.bincount(voters, votes.class_shares * is_empty, len(rows))
        least = np.where(f1.max(axis=1) > unlabelled, ranked[rows, f1.argmax(axis=1)], np.inf)
        return chosen_entries(shares, shares >= least[:, None])

    def score(self, votes: Votes, truth: Ints, weights: Floats) -> float:
        """The mean of micro and macro F1. With one label a text, micro F1 is the accuracy.

        Fitting does not import scikit-learn, which has both.
        """
        n_classes, rows = len(self.targets.classes), np.arange(len(truth))
        true_rows, given_rows, given = rows, rows, votes.winners
        if self._members is not None:
            true_rows, truth = self._members[truth].nonzero()
            given, _, counts = self.choose(votes)
            given_rows = rows.repeat(counts)
        hits = np.isin(given_rows * n_classes + given, true_rows * np.intp(n_classes) + truth)
        actual = np.bincount(truth, weights[true_rows], n_classes)
        both = actual + np.bincount(given, weights[given_rows], n_classes)
        right = np.bincount(given, weights[given_rows] * hits, n_classes)
        if not (seen := actual > 0).any():
            return 0.0
        return float(right.sum() / both.sum() + (right[seen] / both[seen]).mean())


def _number_sets(targets: Targets) -> tuple[Ints, Targets]:
    """The number of each text's set of labels, and the distinct sets, sorted."""
    rows = list(map(tuple, targets.split(targets.codes)))
    numbers = {labels: number for number, labels in enumerate(sorted(set(rows)))}
    codes = np.fromiter(chain.from_iterable(numbers), np.intp)
    sets = targets._replace(codes=codes, starts=np.cumsum([0, *map(len, numbers)]))
    return np.fromiter(map(numbers.__getitem__, rows), np.intp, len(rows)), sets
