"""Choosing the number of neighbours by leave-one-out, within a fixed amount of work.

A seeded sample of the training texts is searched once, and every k on a grid is scored on that one
result. The work is estimated from the sizes of the texts and never timed, so the choice is the same
on every machine.
"""

import numpy as np

from fastncd._base.arrays import Floats, Ints, rank_within_class
from fastncd.distance.corpus import Corpus
from fastncd.neighbors.training_labels import TrainingLabels
from fastncd.neighbors.voting import Rules

GRID = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
_USUAL_K = 15
# The scores of two values of k that are a factor of e apart differ by chance by about this much,
# over the root of the sample size. A k is penalised by as much for its distance from the usual one.
_CHANCE = 0.15

_MAX_SAMPLE = 2_000
_MIN_SAMPLE = 10
_BUDGET_NS = 4e9


def choose_k(corpus: Corpus, labels: TrainingLabels, rules: Rules) -> int:
    """The k under which `rules` do best on micro and macro F1 together.

    Where the evidence is thin, the choice stays near the usual k, or near the size of a typical
    class if that is smaller.
    """
    if np.count_nonzero(labels.sizes) == 1:
        return 1
    codes, weights = labels.codes, labels.weights
    usual = min(_USUAL_K, labels.typical_class_size())
    if labels.n_voters < 3 or len(rows := _sample(corpus, codes, weights, rules.seed)) < 2:
        return usual
    # Linear weights need one neighbour beyond those that vote. A copy of a held-out text would give
    # its label away, and make every k look as good as k=1, so the copies are left out too.
    texts, most = [corpus.texts[row] for row in rows], min(GRID[-1], labels.n_voters - 2)
    ballots = corpus.ballots(texts, codes, weights, most, leave_out_copies=True)
    # Each sampled text stands for a part of the weight of its class.
    truth, sampled = codes[rows], weights[rows]
    shares = sampled / np.bincount(truth, sampled)[truth] * labels.sizes[truth]
    grid = [k for k in GRID if k <= most]
    scores = np.array([labels.score(rules.count(ballots, k), truth, shares) for k in grid])
    scores -= _CHANCE * np.abs(np.log(np.divide(grid, usual))) / np.sqrt(len(truth))
    # Rounding hides the order in which the classes were summed, which follows their names.
    return grid[scores.round(10).argmax()]


def _sample(corpus: Corpus, codes: Ints, weights: Floats, seed: int) -> Ints:
    """Rows of distinct texts, as many as the budget allows."""
    texts, costs_ns = corpus.texts, corpus.search_costs_ns(corpus.texts)
    # The rows are sorted by their contents first, so that their order does not affect the sample.
    rows = np.lexsort((weights, codes))
    rows = rows[(weights[rows] > 0) & (costs_ns[rows] * _MIN_SAMPLE <= _BUDGET_NS)]
    rows = np.array(sorted(rows.tolist(), key=texts.__getitem__), np.intp)
    rows = np.random.default_rng(seed).permutation(rows)
    # Classes are drawn in proportion to the root of their size, since macro F1 needs the rare ones.
    rank = rank_within_class(codes[rows]) + 0.5
    rows = rows[(rank / np.sqrt(np.bincount(codes[rows])[codes[rows]])).argsort(kind="stable")]

    chosen: dict[bytes, int] = {}
    spent_ns = 0.0
    for row in rows.tolist():
        if texts[row] not in chosen:
            spent_ns += costs_ns[row]
            if spent_ns > _BUDGET_NS or len(chosen) == _MAX_SAMPLE:
                break
            chosen[texts[row]] = row
    return np.array(list(chosen.values()), np.intp)
