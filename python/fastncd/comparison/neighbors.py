"""Trying a neighbour classifier: one search serves every k, weighting and tie rule."""

import numpy as np
from sklearn.base import clone

from fastncd._base.arrays import Ints
from fastncd.comparison.candidates import Candidate
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.records import KCurves, Setting
from fastncd.comparison.trials import Trial
from fastncd.neighbors.choose_k import GRID
from fastncd.neighbors.classifier import NCDClassifier
from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS, Ballots
from fastncd.reporting.stages import Advance, as_report, equal_parts
from fastncd.scoring.scores import paired_test

_CURVE_KS = frozenset({*range(1, 11), *GRID})
# Rows are searched and counted in blocks of at most this many, which bounds the memory.
_BLOCK = 4_096


def try_neighbors(
    candidate: Candidate, data: Dataset, upper_bound: bool, advance: Advance
) -> Trial:
    """Score the classifier at the setting chosen on training rows, and at every other."""
    fewest = min(len(train) for train, _ in data.splits)
    ks = {k for k in _CURVE_KS if k <= fewest}
    if (given := candidate.estimator.n_neighbors) != "auto":
        if given > fewest:
            raise ValueError(f"n_neighbors is {given}, but there are only {fewest} training texts")
        ks.add(int(given))

    trial, counter = Trial.blank(data), _CurveCounter(sorted(ks))
    for (train, test), part in zip(
        data.splits, equal_parts(advance, len(data.splits)), strict=True
    ):
        with trial.fitting.running():
            model, setting = _fit(candidate, data, train)
        # A fold can lack a class, so the model numbers the classes in its own way.
        codes = data.encode(model.classes_.tolist())
        model_codes = np.full(len(data.classes), -1)
        model_codes[codes] = np.arange(len(codes))
        blocks = np.array_split(test, -(-len(test) // _BLOCK))
        for block, searched in zip(blocks, equal_parts(part, len(blocks)), strict=True):
            with trial.predicting.running():
                max_k = max(*ks, setting["n_neighbors"])
                ballots = model.ballots(data.texts_at(block), max_k, progress=as_report(searched))
                trial.predicted[block] = codes[_winners(model, ballots, setting)]
            counter.add(model, ballots, model_codes[data.codes[block]])
    if data.cross_validated:
        _, setting = _fit(candidate, data, data.train)
    trial.setting, trial.k_curves = setting | candidate.setting, counter.curves(upper_bound)
    return trial


def _fit(candidate: Candidate, data: Dataset, train: Ints) -> tuple[NCDClassifier, Setting]:
    """Fit, and take the classifier's own k, under other voting rules only if they clearly win."""
    given, open_rules = candidate.estimator.n_neighbors, candidate.open_rules
    # With a fixed k, `fit` does not search, so the search of `held_out` runs only once.
    model: NCDClassifier = clone(candidate.estimator).set_params(n_neighbors=1)
    model.fit(data.texts_at(train), data.labels_at(train))
    held_out = model.held_out() if given == "auto" or open_rules else None

    def setting(weights: str, tie_break: str) -> Setting:
        rules = {"weights": weights, "tie_break": tie_break}
        k = model.choose_k(held_out, **rules) if given == "auto" else given
        return {"n_neighbors": int(k), **rules}

    default = setting(model.weights, model.tie_break)
    if held_out is None or default["n_neighbors"] > held_out.ballots.max_k:
        return model, default

    # Only uniform weights tie often enough to tell the tie rules apart.
    alternatives = [
        setting(weights, rule)
        for weights in (WEIGHTS if "weights" in open_rules else [model.weights])
        for rule in (
            TIE_BREAKS if "tie_break" in open_rules and weights == "uniform" else [model.tie_break]
        )
        if (weights, rule) != (model.weights, model.tie_break)
    ]
    default_right = _winners(model, held_out.ballots, default) == held_out.truth
    best, best_lead = default, 0
    for alternative in alternatives:
        test = paired_test(
            _winners(model, held_out.ballots, alternative) == held_out.truth, default_right
        )
        if (
            test.shows_a_lead(level=0.05 / len(alternatives))
            and test.wins - test.losses > best_lead
        ):
            best, best_lead = alternative, test.wins - test.losses
    return model, best


def _winners(model: NCDClassifier, ballots: Ballots, setting: Setting) -> Ints:
    rules = dict(setting)
    return model.count_votes(ballots, rules.pop("n_neighbors"), **rules).winners


class _CurveCounter:
    """Counts the right and the tied votes for every k, weighting and tie rule."""

    def __init__(self, ks: list[int]) -> None:
        self.ks, self.rows = ks, 0
        self.right = np.zeros((len(WEIGHTS), len(TIE_BREAKS), len(ks)))
        self.tied = np.zeros((len(WEIGHTS), len(ks)))
        self.among_leaders = np.zeros(len(ks))

    def add(self, model: NCDClassifier, ballots: Ballots, truth: Ints) -> None:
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
