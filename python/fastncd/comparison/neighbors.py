"""Trying a neighbour classifier: one search serves every k, weighting, tie rule and fold.

Under cross-validation each fold is a corpus of its own, and a row is searched in the other folds.
That measures each pair that is needed once, and no other. A row's nearest in several folds merge
into its nearest in their union, so the same lists also choose a fold's setting from the other
folds alone.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
from sklearn.base import clone

from fastncd._base.arguments import seed_from
from fastncd._base.arrays import Floats, Ints
from fastncd._base.texts import as_bytes
from fastncd._base.weights import class_factors
from fastncd.comparison.records import KCurves, Setting
from fastncd.comparison.rows import Rows
from fastncd.comparison.scores import paired_test
from fastncd.comparison.trials import Advance, Trial
from fastncd.distance.corpus import Corpus
from fastncd.neighbors.choose_k import GRID, HeldOut, best_k, sample_rows
from fastncd.neighbors.classifier import NCDClassifier
from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS, Ballots, Votes, vote

_CURVE_KS = frozenset({*range(1, 11), *GRID})
# Rows searched and counted at a time, which bounds the memory.
_BLOCK = 4_096
# The share of a test-file trial that choosing the setting stands for, in the progress shown.
_CHOOSING = 0.15

_Found = tuple[Floats, Ints]


def try_neighbors(
    model: NCDClassifier, rows: Rows, free: Collection[str], upper_bound: bool, advance: Advance
) -> Trial:
    """Score `model` at the setting chosen on training rows, and at every other.

    `free` names which of ``weights`` and ``tie_break`` may be chosen.
    """
    fewest = min(len(train) for train, _ in rows.splits)
    ks = {k for k in _CURVE_KS if k <= fewest}
    if model.n_neighbors != "auto":
        ks.add(int(model.n_neighbors))
        if max(ks) > fewest:
            raise ValueError(
                f"n_neighbors is {max(ks)}, but there are only {fewest} training texts"
            )
    run = _Run(model, rows, free, sorted(ks))
    (run.on_test_rows if rows.folds is None else run.by_folds)(advance)
    run.trial.k_curves = run.tally.curves(upper_bound)
    return run.trial


@dataclass(frozen=True)
class _Electorate:
    """Counts votes as a classifier fitted on the rows with these `codes` would."""

    codes: Ints
    count: Callable[..., Votes]


class _Run:
    def __init__(self, model: NCDClassifier, rows: Rows, free: Collection[str], ks: list[int]):
        self.model, self.rows, self.free = model, rows, free
        self.texts = as_bytes(rows.texts)
        self.seed = seed_from(model.random_state)
        self.width = max(*ks, *GRID) + 1
        self.trial = Trial.blank(rows)
        self.tally = _Tally(ks)

    def on_test_rows(self, advance: Advance) -> None:
        train, test = self.rows.splits[0]
        voters = self._electorate(train)
        with self.trial.fitting.running():
            corpus, held_out = self._prepare(train), None
            if self.model.n_neighbors == "auto" or self.free:
                held_out = self.fitted.held_out()
            if held_out is not None:
                codes = self.rows.encode(self.fitted.classes_.tolist())
                ballots = replace(held_out.ballots, codes=codes[held_out.ballots.codes])
                held_out = HeldOut(ballots, codes[held_out.truth])
            self.trial.setting = self._choose(held_out, voters)
        meter = _Meter(lambda share: advance(_CHOOSING + (1 - _CHOOSING) * share), [(train, test)])
        for block in _blocks(test):
            found = self._search(corpus, train, block, meter)
            self._score(block, [found], voters, self.trial.setting)

    def by_folds(self, advance: Advance) -> None:
        rows, splits = self.rows, self.rows.splits
        members = [test for _, test in splits]
        with self.trial.fitting.running():
            corpora = [self._prepare(fold) for fold in members]
        # A real fit prepares all folds but one.
        self.trial.fitting.seconds *= len(splits) - 1
        meter = _Meter(advance, splits)

        def search(block: Ints, own: int) -> dict[int, _Found]:
            others = (fold for fold in range(len(splits)) if fold != own)
            return {f: self._search(corpora[f], members[f], block, meter) for f in others}

        sample, _ = sample_rows(self.texts, rows.codes, np.zeros(rows.n_train), self.seed)
        sampled = [np.intersect1d(fold, sample) for fold in members]
        lists = [search(block, own) for own, block in enumerate(sampled)]
        self.trial.setting = self._choose(
            self._held_out(sampled, lists, without=None), self._electorate(rows.train)
        )
        for own, (train, test) in enumerate(splits):
            voters = self._electorate(train)
            with self.trial.fitting.running():
                setting = self._choose(self._held_out(sampled, lists, without=own), voters)
            self._score(sampled[own], list(lists[own].values()), voters, setting)
            for block in _blocks(np.setdiff1d(test, sample)):
                self._score(block, list(search(block, own).values()), voters, setting)

    def _prepare(self, part: Ints) -> Corpus:
        model = clone(self.model).set_params(n_neighbors=1)
        corpus: Corpus = model.fit(self._texts_at(part), self.rows.labels_at(part)).corpus_
        self.fitted: NCDClassifier = model
        return corpus

    def _texts_at(self, part: Ints) -> list[bytes]:
        return [self.texts[row] for row in part.tolist()]

    def _electorate(self, train: Ints) -> _Electorate:
        sizes = self.rows.sizes(train)
        factors = class_factors(self.model.class_weight, self.rows.classes, sizes)
        count = partial(vote, class_counts=sizes, class_weights=factors, seed=self.seed)
        return _Electorate(self.rows.codes[train], count)

    def _search(self, corpus: Corpus, members: Ints, block: Ints, meter: "_Meter") -> _Found:
        """The nearest of `members` to each row of `block`, by their numbers among all rows."""
        with self.trial.predicting.running():
            distances, indices = corpus.kneighbors(
                self._texts_at(block),
                min(self.width, len(corpus)),
                progress=meter.next_search(len(block) * len(corpus)),
            )
        return distances, members[indices]

    def _merge(self, lists: Sequence[_Found]) -> _Found:
        distances, indices = (np.hstack(part) for part in zip(*lists, strict=True))
        nearest = (
            np.arange(len(indices))[:, None],
            np.lexsort((indices, distances))[:, : self.width],
        )
        return distances[nearest], indices[nearest]

    def _ballots(self, block: Ints, found: _Found) -> Ballots:
        return Ballots.gather(self._texts_at(block), self.texts, self.rows.codes, *found)

    def _held_out(
        self, sampled: list[Ints], lists: list[dict[int, _Found]], without: int | None
    ) -> HeldOut | None:
        """The sample's neighbours, as if the fold `without` did not exist."""
        folds = [fold for fold in range(len(sampled)) if fold != without]
        block = np.concatenate([sampled[fold] for fold in folds])
        if len(folds) < 2 or not len(block):
            return None
        found = [self._merge([lists[own][f] for f in folds if f != own]) for own in folds]
        width = min(distances.shape[1] for distances, _ in found)
        distances, indices = (
            np.vstack([table[:, :width] for table in part]) for part in zip(*found, strict=True)
        )
        return HeldOut(self._ballots(block, (distances, indices)), self.rows.codes[block])

    def _choose(self, held_out: HeldOut | None, voters: _Electorate) -> Setting:
        """The classifier's own choice of k, under other rules only if they are clearly better."""
        model = self.model

        def setting(weights: str, tie_break: str) -> Setting:
            rules = {"weights": weights, "tie_break": tie_break}
            k = model.n_neighbors
            if k == "auto":
                k = best_k(held_out, voters.codes, partial(voters.count, **rules))
            return {"n_neighbors": int(k), **rules}

        usual = setting(model.weights, model.tie_break)
        if held_out is None or usual["n_neighbors"] > held_out[0].codes.shape[1]:
            return usual
        ballots, truth = held_out
        # Only uniform weights tie often enough to tell the tie rules apart.
        rivals = [
            setting(weights, rule)
            for weights in (WEIGHTS if "weights" in self.free else [model.weights])
            for rule in (
                TIE_BREAKS
                if "tie_break" in self.free and weights == "uniform"
                else [model.tie_break]
            )
            if (weights, rule) != (model.weights, model.tie_break)
        ]
        right = _winners(ballots, voters, usual) == truth
        tests = [paired_test(_winners(ballots, voters, rival) == truth, right) for rival in rivals]
        leads = [
            (test.wins - test.losses, rival)
            for test, rival in zip(tests, rivals, strict=True)
            if test.shows_a_lead(level=0.05 / len(rivals))
        ]
        return max(leads, key=lambda lead: lead[0], default=(0, usual))[1]

    def _score(
        self, block: Ints, lists: Sequence[_Found], voters: _Electorate, setting: Setting
    ) -> None:
        with self.trial.predicting.running():
            ballots = self._ballots(block, self._merge(lists))
            self.trial.predicted[block] = _winners(ballots, voters, setting)
        self.tally.add(ballots, self.rows.codes[block], voters.count)


class _Tally:
    """Counts of right and of tied votes, for every k, weighting and tie rule."""

    def __init__(self, ks: list[int]) -> None:
        self.ks, self.rows = ks, 0
        self.right = np.zeros((len(WEIGHTS), len(TIE_BREAKS), len(ks)))
        self.tied = np.zeros((len(WEIGHTS), len(ks)))
        self.among_leaders = np.zeros(len(ks))

    def add(self, ballots: Ballots, truth: Ints, count: Callable[..., Votes]) -> None:
        self.rows += len(truth)
        for w, weights in enumerate(WEIGHTS):
            for position, k in enumerate(self.ks):
                votes = count(ballots, k, weights=weights)
                tied = votes.tied
                self.tied[w, position] += tied.sum()
                self.right[w, :, position] += np.sum((votes.winners == truth) & ~tied)
                if weights == "uniform":
                    true_leader = votes.leading & (votes.codes == truth[:, None])
                    self.among_leaders[position] += true_leader.sum()
                if not tied.any():
                    continue
                undecided = Ballots(*(getattr(ballots, f.name)[tied] for f in fields(ballots)))
                for r, rule in enumerate(TIE_BREAKS):
                    winners = count(undecided, k, weights=weights, tie_break=rule).winners
                    self.right[w, r, position] += np.sum(winners == truth[tied])

    def curves(self, upper_bound: bool) -> KCurves:
        accuracy = {
            weights: dict(zip(TIE_BREAKS, table, strict=True))
            for weights, table in zip(WEIGHTS, (self.right / self.rows).tolist(), strict=True)
        }
        tied = dict(zip(WEIGHTS, (self.tied / self.rows).tolist(), strict=True))
        bound = (self.among_leaders / self.rows).tolist() if upper_bound else None
        return KCurves(self.ks, accuracy, tied, bound)


class _Meter:
    """Turns the progress of many searches into a share of all their pairs."""

    def __init__(self, advance: Advance, splits: Sequence[tuple[Ints, Ints]]) -> None:
        self.advance, self.done = advance, 0
        self.total = sum(len(train) * len(test) for train, test in splits)

    def next_search(self, pairs: int) -> Callable[[int, int], object]:
        before, self.done = self.done, self.done + pairs
        return lambda done, total: self.advance((before + pairs * done / (total or 1)) / self.total)


def _winners(ballots: Ballots, voters: _Electorate, setting: Setting) -> Ints:
    rules = dict(setting)
    return voters.count(ballots, rules.pop("n_neighbors"), **rules).winners


def _blocks(part: Ints) -> list[Ints]:
    return [part[start : start + _BLOCK] for start in range(0, len(part), _BLOCK)]
