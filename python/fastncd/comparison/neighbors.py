"""A neighbour classifier's accuracy for every k, weighting and tie rule, from one search."""

import numpy as np

from fastncd._base.arrays import Ints
from fastncd.comparison.records import KCurves
from fastncd.neighbors.choose_k import GRID
from fastncd.neighbors.classifier import NCDClassifier
from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS, Ballots


class CurveCounter:
    """Counts the right and the tied votes, for values of k up to `most`."""

    def __init__(self, most: int) -> None:
        self.ks, self.rows = sorted(k for k in {*range(1, 11), *GRID} if k <= most), 0
        self.right = np.zeros((len(WEIGHTS), len(TIE_BREAKS), len(self.ks)))
        self.tied = np.zeros((len(WEIGHTS), len(self.ks)))
        self.among_leaders = np.zeros(len(self.ks))

    def add(self, model: NCDClassifier, ballots: Ballots, truth: Ints) -> None:
        """Count the votes of some rows, whose classes `truth` numbers as the model does."""
        self.rows += len(truth)
        for w, weights in enumerate(WEIGHTS):
            for position, k in enumerate(self.ks):
                votes = model.count_votes(ballots, k, weights=weights)
                tied = votes.tied
                self.tied[w, position] += tied.sum()
                self.right[w, :, position] += np.sum((votes.winners == truth) & ~tied)
                if weights == "uniform":
                    self.among_leaders[position] += votes.leads(truth).sum()
                if tied.any():
                    undecided = ballots[tied]
                    for r, rule in enumerate(TIE_BREAKS):
                        decided = model.count_votes(undecided, k, weights=weights, tie_break=rule)
                        self.right[w, r, position] += np.sum(decided.winners == truth[tied])

    def curves(self, upper_bound: bool) -> KCurves:
        accuracy = {
            weights: dict(zip(TIE_BREAKS, table, strict=True))
            for weights, table in zip(WEIGHTS, (self.right / self.rows).tolist(), strict=True)
        }
        tied = dict(zip(WEIGHTS, (self.tied / self.rows).tolist(), strict=True))
        bound = (self.among_leaders / self.rows).tolist() if upper_bound else None
        return KCurves(self.ks, accuracy, tied, bound)
