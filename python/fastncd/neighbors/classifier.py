"""Classifying a text by the votes of its nearest training texts."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastncd._base.arguments import seed_from
from fastncd._base.arrays import Floats, Ints
from fastncd._base.estimator import Classifier
from fastncd._base.labels import Labels, Targets, encode_targets, extend_targets, saved_form
from fastncd._base.progress import Progress, reporting, shifted
from fastncd._base.ranking import BLOCK, LabelLists, as_lists, join_entries
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState, labelled_state
from fastncd._base.texts import Texts, as_bytes
from fastncd._base.weights import check_class_weight_keys, check_sample_weight, class_factors
from fastncd.neighbors.base import NeighborsBase
from fastncd.neighbors.choose_k import choose_k
from fastncd.neighbors.training_labels import TrainingLabels
from fastncd.neighbors.voting import Ballots, Rules, Votes

_Self = TypeVar("_Self", bound="NCDClassifier")
_T = TypeVar("_T")

# Queries are searched and counted in blocks of about this many neighbours, to bound memory.
_BLOCK = 1 << 17
# partial_fit chooses k again only after this much growth, so small batches stay cheap.
_REGROWTH = 1.25


@dataclass(eq=False, repr=False)
class NCDClassifier(NeighborsBase, Classifier):
    """Classify a text by the training texts that compress best together with it.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        How many neighbours vote. Texts that tie with the last of them share its place. ``"auto"``
        chooses by leave-one-out on accuracy and macro F1 together, from a sample that takes a few
        seconds at most. Given a number, `fit` does not search.
    weights : {"linear", "uniform", "distance"}, default="linear"
        A neighbour at distance d weighs ``d[k+1] - d``, 1, or ``1 / d``. Weights that are undefined
        or all zero become uniform. Except under ``"uniform"``, training texts that are identical to
        the query decide the vote alone.
    tie_break : {"decrement", "nearest", "distance", "prior", "random"}, default="decrement"
        Drop the furthest neighbours until one class leads; or take the class with the nearest
        neighbour, the least summed distance or the most training texts; or draw at random. A tie
        that remains goes to the nearer neighbour, then the larger class, then the first label.
    class_weight : "balanced" or dict, optional
        A factor on the votes for each class, or with several labels a text on each label's odds.
        ``"balanced"`` is inverse to the class's size.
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

    takes_several_labels = True

    @property
    def n_neighbors_(self) -> int:
        """The number of neighbours that vote."""
        self.check_fitted()
        return self._k()

    @property
    def label_sets_(self) -> list[list[Any]]:
        """With several labels a text, the labels that each class number of `vote` stands for."""
        self.check_fitted()
        return self._labels.sets.lists() if self._labels.several else []

    @writes
    def fit(self: _Self, X: Texts, y: Labels, sample_weight: ArrayLike | None = None) -> _Self:
        """Prepare the training texts `X`, whose labels `y` are strings or integers.

        For several labels a text, `y` is a list of labels for each text, or a 0/1 matrix.
        `sample_weight` multiplies each text's vote. A text of weight zero takes no part in a vote.
        """
        texts = as_bytes(X, "X")
        targets = encode_targets(y, len(texts))
        weights = check_sample_weight(sample_weight, len(texts))
        if (k := self._given_k()) is not None:
            _check_k(k, int(np.count_nonzero(weights)))
        check_class_weight_keys(self.class_weight, targets.classes)
        self._start(texts, TrainingLabels(targets, weights))
        return self

    @writes
    def partial_fit(
        self: _Self,
        X: Texts,
        y: Labels,
        classes: Labels | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> _Self:
        """Add labelled texts, without preparing the old ones again.

        New labels may come at any time; `classes` only declares some in advance. Under
        ``n_neighbors="auto"``, k is chosen again whenever the training set has grown by a quarter.
        """
        texts = as_bytes(X, "X")
        old = self._labels if self.__sklearn_is_fitted__() else None
        targets = extend_targets(old.targets if old else None, y, len(texts), classes)
        weights = check_sample_weight(sample_weight, len(texts))
        if old is None:
            self._start(texts, TrainingLabels(targets, weights))
            return self
        labels = TrainingLabels(targets, np.concatenate([old.weights, weights]))
        rules, corpus = self._rules(labels, self._seed), self.corpus_
        try:
            corpus.extend(texts)
        finally:
            # Ctrl-C may arrive just after the texts were added, and they must not lack labels then.
            if len(corpus) == len(labels.codes):
                self._set_labels(labels)
        if self._given_k() is None and len(corpus) >= _REGROWTH * self._chosen_at:
            self._chosen_k: int | None = choose_k(corpus, labels, rules)
            self._chosen_at: int = len(corpus)
        return self

    @reads
    def predict(self, X: Texts, *, progress: Progress = None) -> Any:
        """Return each text's label, or its labels in the form of `y` in `fit`.

        `progress` is as in `kneighbors`.
        """
        return join_entries(self, self._in_blocks(X, self._choose, progress))[0].decode()

    @reads
    def predict_proba(self, X: Texts, *, progress: Progress = None) -> Floats:
        """Return each class's share of the vote, in the order of `classes_`.

        With one label a text, a row's argmax is the class that `predict` gives, after a tie too.
        """
        return np.concatenate(self._in_blocks(X, self.shares_of, progress))

    @reads
    def predict_labels(self, X: Texts) -> LabelLists:
        """Return a list of each text's labels, the likeliest first, and a list of their shares."""
        return as_lists(*join_entries(self, self._in_blocks(X, self._choose, None)))

    def shares_of(self, votes: Votes) -> Floats:
        """What `predict_proba` gives for the texts whose `vote` is at hand."""
        return self._labels.shares(votes, self._factors(self._labels))

    def labels_of(self, votes: Votes) -> LabelLists:
        """What `predict_labels` gives for the texts whose `vote` is at hand."""
        return as_lists(*join_entries(self, [self._choose(votes)]))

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
        blocks = self._in_blocks(X, lambda votes: votes, progress)
        if len(blocks) == 1:
            return blocks[0]
        columns = ([getattr(block, field.name) for block in blocks] for field in fields(Votes))
        return Votes(*map(np.concatenate, columns))

    @reads
    def ballots(self, X: Texts, k: int, *, progress: Progress = None) -> Ballots:
        """Search once for neighbours that `count_votes` can count for any number up to `k`."""
        corpus, labels = self.corpus_, self._labels
        _check_k(k, labels.n_voters)
        return corpus.ballots(as_bytes(X, "X"), labels.codes, labels.weights, k, progress=progress)

    @reads
    def count_votes(self, ballots: Ballots, k: int, **rules: Any) -> Votes:
        """Count `ballots` with that `k`. `rules` may replace ``weights`` and ``tie_break``."""
        return replace(self._rules(self._labels, self._seed), **rules).count(ballots, k)

    def _choose(self, votes: Votes) -> tuple[Ints, Floats, Ints]:
        return self._labels.choose(votes, self._factors(self._labels))

    def _factors(self, labels: TrainingLabels) -> Floats | None:
        return class_factors(self.class_weight, labels.targets.classes, labels.label_sizes)

    def _in_blocks(self, X: Texts, keep: Callable[[Votes], _T], progress: Progress) -> list[_T]:
        n_texts, k = len(self.corpus_), self._k()
        rules, queries = self._rules(self._labels, self._seed), as_bytes(X, "X")
        size = max(1, min(_BLOCK // k, BLOCK // len(self.classes_)))
        total, kept = len(queries) * n_texts, []
        with reporting(progress, "Predicting") as report:
            for start in range(0, len(queries) or 1, size):
                part = shifted(report, start * n_texts, total)
                ballots = self.ballots(queries[start : start + size], k, progress=part)
                kept.append(keep(rules.count(ballots, k)))
        return kept

    def _rules(self, labels: TrainingLabels, seed: int) -> Rules:
        """The rules of the vote. Making them checks every parameter of the vote."""
        self._given_k()
        factors = self._factors(labels)
        by_class = None if labels.several else factors
        return Rules(labels.sizes, self.weights, self.tie_break, by_class, seed)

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

    def _start(self, texts: list[bytes], labels: TrainingLabels) -> None:
        """Fit afresh. Nothing is stored until all that can fail, or be interrupted, is over."""
        seed = seed_from(self.random_state)
        rules, corpus = self._rules(labels, seed), self._prepare(texts)
        chosen = None if self._given_k() else choose_k(corpus, labels, rules)
        self._seed, self._chosen_k = seed, chosen
        self._chosen_at = len(texts) if chosen else 0
        self._set_labels(labels)
        self._corpus = corpus

    def _set_labels(self, labels: TrainingLabels) -> None:
        classes, codes, _, self.label_form_ = labels.targets
        self._labels, self.classes_ = labels, classes
        self.class_count_ = np.bincount(codes, minlength=len(classes))

    @reads
    def saved_state(self) -> dict[str, Any]:
        """What a model file holds beside the parameters."""
        texts, (classes, codes, starts, form) = self.corpus_.texts.copy(), self._labels.targets
        return labelled_state(texts, classes, codes, self._labels.weights) | {
            "label_form": form,
            "label_counts": None if form == "single" else np.diff(starts).astype(np.uint16),
            "seed": self._seed,
            "chosen_k": self._chosen_k,
            "chosen_at": self._chosen_at,
        }

    def restore_state(self, state: SavedState) -> None:
        """Become fitted from a model file."""
        texts, classes, form = state.texts(), state.classes(), saved_form(state.get("label_form"))
        counts = np.ones(len(texts), np.uint16)
        if form != "single":
            counts = state.array("label_counts", np.uint16, counts.shape)
        starts = np.append(0, counts.cumsum(dtype=np.intp))
        targets = Targets(classes, state.codes(int(starts[-1]), len(classes)), starts, form)
        labels = TrainingLabels(targets, state.sample_weight(len(texts)))
        seed_from(self.random_state)
        self._seed = state.number("seed", 0, 2**32 - 1)
        self._rules(labels, self._seed)
        self._set_labels(labels)
        self._chosen_at = state.number("chosen_at", 0, len(texts))
        self._chosen_k = None
        if "chosen_k" in state or self._given_k() is None:
            self._chosen_k = state.number("chosen_k", 1, labels.n_voters)
        self._corpus = self._prepare(texts)


def _check_k(k: int, n_texts: int) -> None:
    if k > n_texts:
        raise ValueError(f"n_neighbors is {k}, but there are only {n_texts} training texts")
