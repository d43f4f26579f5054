"""Classifying a text by the votes of its nearest training texts."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastncd._base.arguments import seed_from
from fastncd._base.arrays import Floats, Ints
from fastncd._base.estimator import Classifier
from fastncd._base.labels import Classes, Labels, encode_labels, merge_labels
from fastncd._base.progress import Progress, Report, reporting
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState, labelled_state
from fastncd._base.texts import Texts, as_bytes
from fastncd._base.weights import check_class_weight_keys, class_factors
from fastncd.distance.corpus import Corpus
from fastncd.neighbors.base import NeighborsBase
from fastncd.neighbors.choose_k import HeldOut, best_k, hold_out, search_costs
from fastncd.neighbors.voting import Ballots, Votes, check_rules, vote

_Self = TypeVar("_Self", bound="NCDClassifier")

# Queries are searched and counted in blocks of about this many neighbours, to bound memory.
_BLOCK = 1 << 18
# partial_fit chooses k again only after this much growth, so small batches stay cheap.
_REGROWTH = 1.25


@dataclass(eq=False, repr=False)
class NCDClassifier(NeighborsBase, Classifier):
    """Classify a text by the training texts that compress best together with it.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        How many neighbours vote. ``"auto"`` chooses by leave-one-out on accuracy and macro F1
        together, from a sample that takes a few seconds at most. A number costs nothing at fit.
    weights : {"linear", "uniform", "distance"}, default="linear"
        A neighbour at distance d weighs ``d[k+1] - d``, 1, or ``1 / d``. Weights that are undefined
        or all zero become uniform. Except under ``"uniform"``, neighbours identical to the query
        decide the vote alone.
    tie_break : {"decrement", "nearest", "distance", "prior", "random"}, default="decrement"
        Drop the furthest neighbour until one class leads; or take the class with the nearest
        neighbour, the least summed distance or the most training texts; or draw lots. A tie that
        remains goes to the nearer neighbour.
    class_weight : "balanced" or dict, optional
        A factor on the votes for each class. ``"balanced"`` is inverse to the class's size.
    search, candidates
        As in `NearestNeighbors`.
    random_state : int, RandomState or None, default=0
        Seeds the sample for ``"auto"`` and random tie-breaks.
    compressor, level, metric, separator, order, engine, n_jobs
        As in `fastncd.cdist`. ``compressor="lz77"`` is faster than the default and usually more
        accurate, but its numbers are not gzip's.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_ : ndarray of shape (n_classes,)
        The training texts in each class.
    n_neighbors_ : int
        The number of neighbours that vote.

    Examples
    --------
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = NCDClassifier().fit(texts, ["sport", "money"])
    >>> model.predict(["interest rates fell at the bank"])
    array(['money'], dtype=object)
    """

    n_neighbors: int | str = "auto"
    _: KW_ONLY
    weights: str = "linear"
    tie_break: str = "decrement"
    class_weight: str | Mapping[Any, float] | None = None
    random_state: "int | np.random.RandomState | None" = 0

    @property
    def n_neighbors_(self) -> int:
        """The number of neighbours that vote."""
        self.check_fitted()
        return self._k()

    @writes
    def fit(self: _Self, X: Texts, y: Labels) -> _Self:
        """Prepare the training texts `X`, whose labels `y` are strings or integers."""
        texts = as_bytes(X, "X")
        classes, codes = encode_labels(y, len(texts))
        if (k := self._given_k()) is not None:
            _check_k(k, len(texts))
        check_class_weight_keys(self.class_weight, classes)
        self._start(texts, classes, codes)
        return self

    @writes
    def partial_fit(self: _Self, X: Texts, y: Labels, classes: Labels | None = None) -> _Self:
        """Add labelled texts, without preparing the old ones again.

        New labels may come at any time; `classes` only declares some in advance. Under
        ``n_neighbors="auto"``, k is chosen again whenever the training set has grown by a quarter.
        """
        texts = as_bytes(X, "X")
        fitted = self.__sklearn_is_fitted__()
        known = self.classes_ if fitted else None
        merged, moved, codes = merge_labels(known, y, len(texts), classes)
        if not fitted:
            self._start(texts, merged, codes)
            return self
        codes = np.concatenate([moved[self._codes], codes])
        self._check_parameters(merged, codes)
        corpus = self.corpus_
        corpus.extend(texts)
        self._set_labels(merged, codes)
        if self._given_k() is None and len(corpus) >= _REGROWTH * self._chosen_at:
            self._chosen_k: int | None = self._choose_k(corpus, merged, codes, self._seed)
            self._chosen_at: int = len(corpus)
        return self

    @reads
    def predict(self, X: Texts) -> NDArray[Any]:
        """Return the label of each text."""
        winners: Ints = np.concatenate(self._in_blocks(X, lambda votes: votes.winners))
        return self.classes_.take(winners)

    @reads
    def predict_proba(self, X: Texts) -> Floats:
        """Return each class's share of the vote, in the order of `classes_`.

        The argmax of a row is the class that `predict` gives, after a tie too.
        """
        tables = self._in_blocks(X, lambda votes: votes.probabilities(len(self.classes_)))
        return np.concatenate(tables)

    @reads
    def vote(self, X: Texts, *, progress: Progress = None) -> Votes:
        """Return predictions, their confidence and the neighbours behind them, from one search.

        Examples
        --------
        >>> from fastncd import NCDClassifier
        >>> model = NCDClassifier(1).fit(["red red wine", "green green grass"], ["drink", "plant"])
        >>> votes = model.vote(["green grass"])
        >>> model.classes_[votes.winners], votes.confidence, votes.indices
        (array(['plant'], dtype=object), array([1.]), array([[1]]))
        """
        with reporting(progress, "Predicting") as report:
            blocks = self._in_blocks(X, lambda votes: votes, report)
        columns = ([getattr(block, field.name) for block in blocks] for field in fields(Votes))
        return Votes(*map(np.concatenate, columns))

    @reads
    def ballots(self, X: Texts, k: int, *, progress: Progress = None) -> Ballots:
        """Search once for neighbours that `count_votes` can count for any number up to `k`."""
        corpus, queries = self.corpus_, as_bytes(X, "X")
        _check_k(k, len(corpus))
        found = corpus.kneighbors(queries, min(k + 1, len(corpus)), progress=progress)
        return Ballots.gather(queries, corpus.texts, self._codes, *found)

    def count_votes(
        self, ballots: Ballots, k: int, *, weights: str | None = None, tie_break: str | None = None
    ) -> Votes:
        """Count `ballots` as this model would with that `k`, weighting and tie rule."""
        count = self._counter(self.classes_, self.class_count_, self._seed)
        return count(
            ballots, k, weights=weights or self.weights, tie_break=tie_break or self.tie_break
        )

    @reads
    def held_out(self) -> HeldOut | None:
        """The leave-one-out search from which k is chosen, or None if there can be none."""
        return hold_out(self.corpus_, self._codes, self._costs(self.corpus_), self._seed)

    def choose_k(
        self, held_out: HeldOut | None, *, weights: str | None = None, tie_break: str | None = None
    ) -> int:
        """The k that ``n_neighbors="auto"`` chooses under that weighting and tie rule."""
        count = partial(self.count_votes, weights=weights, tie_break=tie_break)
        return best_k(held_out, self._codes, count)

    def _in_blocks(
        self, X: Texts, keep: Callable[[Votes], Any], progress: Report | None = None
    ) -> list[Any]:
        corpus, k = self.corpus_, self._k()
        _check_k(k, len(corpus))
        count = self._counter(self.classes_, self.class_count_, self._seed)
        queries = as_bytes(X, "X")
        size = max(1, _BLOCK // k)
        kept = []
        for start in range(0, len(queries) or 1, size):
            block = queries[start : start + size]
            report = progress and partial(
                _report, progress, start * len(corpus), len(queries) * len(corpus)
            )
            found = corpus.kneighbors(block, min(k + 1, len(corpus)), progress=report)
            kept.append(keep(count(Ballots.gather(block, corpus.texts, self._codes, *found), k)))
        return kept

    def _counter(self, classes: Classes, sizes: Ints, seed: int) -> Callable[..., Votes]:
        return partial(
            vote,
            weights=self.weights,
            tie_break=self.tie_break,
            class_counts=sizes,
            class_weights=class_factors(self.class_weight, classes, sizes),
            seed=seed,
        )

    def _given_k(self) -> int | None:
        if not isinstance(self.n_neighbors, str):
            return super()._k()
        if self.n_neighbors != "auto":
            raise ValueError(f"n_neighbors must be a number or 'auto', not {self.n_neighbors!r}")
        return None

    def _k(self) -> int:
        k = self._given_k() or self._chosen_k
        if k is None:
            raise ValueError("n_neighbors was set to 'auto' after fitting: call fit again")
        return k

    def _check_parameters(self, classes: Classes, codes: Ints) -> None:
        self._given_k()
        check_rules(self.weights, self.tie_break)
        class_factors(self.class_weight, classes, np.bincount(codes, minlength=len(classes)))

    def _start(self, texts: list[bytes], classes: Classes, codes: Ints) -> None:
        """Fit afresh. Nothing is stored until all that can fail, or be interrupted, is over."""
        self._check_parameters(classes, codes)
        seed = seed_from(self.random_state)
        corpus = self._prepare(texts)
        chosen = None if self._given_k() else self._choose_k(corpus, classes, codes, seed)
        self._seed, self._chosen_k = seed, chosen
        self._chosen_at = len(texts) if chosen else 0
        self._set_labels(classes, codes)
        self._corpus = corpus

    def _set_labels(self, classes: Classes, codes: Ints) -> None:
        self.classes_, self._codes = classes, codes
        self.class_count_ = np.bincount(codes, minlength=len(classes))

    def _choose_k(self, corpus: Corpus, classes: Classes, codes: Ints, seed: int) -> int:
        count = self._counter(classes, np.bincount(codes, minlength=len(classes)), seed)
        return best_k(hold_out(corpus, codes, self._costs(corpus), seed), codes, count)

    def _costs(self, corpus: Corpus) -> Floats:
        sizes = np.fromiter(map(len, corpus.texts), np.intp, len(corpus))
        # The engine is left out of the price: it must not change a result.
        return search_costs(
            sizes,
            sizes,
            compressor=self.compressor,
            level=self.level,
            order=self.order,
            search=self.search,
            candidates=self.candidates,
        )

    @reads
    def saved_state(self) -> dict[str, Any]:
        """What a model file holds beside the parameters."""
        state = labelled_state(self.corpus_.texts.copy(), self.classes_, self._codes)
        return state | {
            "seed": self._seed,
            "chosen_k": self._chosen_k,
            "chosen_at": self._chosen_at,
        }

    def restore_state(self, state: SavedState) -> None:
        """Become fitted from a model file."""
        texts, classes, codes = state.labelled_texts()
        seed_from(self.random_state)
        self._check_parameters(classes, codes)
        self._set_labels(classes, codes)
        self._seed = state.integer("seed", 0, 2**32 - 1)
        self._chosen_at = state.integer("chosen_at", 0, len(texts))
        self._chosen_k = None
        if "chosen_k" in state or self._given_k() is None:
            self._chosen_k = state.integer("chosen_k", 1, len(texts))
        self._corpus = self._prepare(texts)


def _check_k(k: int, n_texts: int) -> None:
    if k > n_texts:
        raise ValueError(f"n_neighbors is {k}, but there are only {n_texts} training texts")


def _report(progress: Report, before: int, total: int, done: int, _: int) -> None:
    progress(before + done, total)
