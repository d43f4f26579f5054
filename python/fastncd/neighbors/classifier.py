"""Classifying a text by the votes of its nearest training texts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastncd._base.labels import (
    Classes,
    Labels,
    encode_labels,
    merge_labels,
    restore_classes,
    restore_codes,
)
from fastncd._base.rwlock import reads, writes
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.distance.corpus import Compressor, Corpus, Progress
from fastncd.distance.options import whole_number
from fastncd.neighbors.base import NeighborsBase
from fastncd.neighbors.choose_k import best_k, hold_out, search_costs
from fastncd.neighbors.voting import Ballots, Floats, Ints, Votes, check_rules, vote

_Self = TypeVar("_Self", bound="NeighborClassifier")

# Queries are searched and counted in blocks of about this many neighbours, to bound memory.
_BLOCK = 1 << 18
# partial_fit chooses k again only after this much growth, so small batches stay cheap.
_REGROWTH = 1.25


class NeighborClassifier(NeighborsBase):
    """All of `fastncd.NCDClassifier` but its scikit-learn base classes.

    The commands use it bare: importing scikit-learn takes longer than classifying a small file.
    """

    classes_: Classes
    _chosen_k: int | None
    _chosen_at: int

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        weights: str = "linear",
        tie_break: str = "decrement",
        class_weight: str | Mapping[Any, float] | None = None,
        search: str = "exact",
        candidates: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        compressor: Compressor = "auto",
        level: int | None = None,
        metric: str = "ncd",
        separator: Text = " ",
        order: str = "query-first",
        engine: str = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            n_neighbors,
            search=search,
            candidates=candidates,
            compressor=compressor,
            level=level,
            metric=metric,
            separator=separator,
            order=order,
            engine=engine,
            n_jobs=n_jobs,
        )
        self.weights = weights
        self.tie_break = tie_break
        self.class_weight = class_weight
        self.random_state = random_state

    @property
    def n_neighbors_(self) -> int:
        """The number of neighbours that vote."""
        self.corpus_  # noqa: B018 (raises NotFittedError)
        return self._k()

    @writes
    def fit(self: _Self, X: Texts, y: Labels) -> _Self:
        """Prepare the training texts `X`, whose labels `y` are strings or integers."""
        texts = as_bytes(X, "X")
        classes, codes = encode_labels(y, len(texts))
        if (k := self._given_k()) is not None:
            _check_k(k, len(texts))
        if isinstance(self.class_weight, Mapping):
            labels = set(classes.tolist())
            # A fold may lack a class, so a stray key is a slip only if a class lacks a key too.
            if (stray := self.class_weight.keys() - labels) and labels - self.class_weight.keys():
                raise ValueError(f"class_weight names {stray.pop()!r}, which is not a label")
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
            self._chosen_k = self._choose_k(corpus, merged, codes, self._seed)
            self._chosen_at = len(corpus)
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
    def vote(self, X: Texts, *, progress: Progress | None = None) -> Votes:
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
        columns = ([getattr(block, field.name) for block in blocks] for field in fields(Votes))
        return Votes(*map(np.concatenate, columns))

    def _in_blocks(
        self, X: Texts, keep: Callable[[Votes], Any], progress: Progress | None = None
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

    def _counter(self, classes: Classes, sizes: Ints, seed: int) -> Callable[[Ballots, int], Votes]:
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
        if not isinstance(self.random_state, np.random.RandomState | None):
            seed_from(self.random_state)
        check_rules(self.weights, self.tie_break)
        class_factors(self.class_weight, classes, np.bincount(codes, minlength=len(classes)))

    def _start(self, texts: list[bytes], classes: Classes, codes: Ints) -> None:
        """Fit afresh. Nothing is stored until all that can fail, or be interrupted, is over."""
        self._check_parameters(classes, codes)
        seed = seed_from(self.random_state)
        corpus = self._prepare(texts)
        chosen = None if self._given_k() else self._choose_k(corpus, classes, codes, seed)
        self._seed, self._chosen_k, self._chosen_at = seed, chosen, len(texts) if chosen else 0
        self._set_labels(classes, codes)
        self._adopt(corpus)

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
    def _saved_state(self) -> dict[str, Any]:
        return super()._saved_state() | {
            "classes": self.classes_.tolist(),
            "codes": self._codes.astype(np.int32),
            "seed": self._seed,
            "chosen_k": self._chosen_k,
            "chosen_at": self._chosen_at,
        }

    def _restore_state(self, state: dict[str, Any]) -> None:
        super()._restore_state(state)
        n_texts = self.n_samples_fit_
        classes = restore_classes(state.get("classes"))
        codes = restore_codes(state.get("codes"), n_texts, len(classes))
        self._check_parameters(classes, codes)
        self._set_labels(classes, codes)
        self._seed = _saved_number(state, "seed", 0, 2**32 - 1)
        self._chosen_at = _saved_number(state, "chosen_at", 0, n_texts)
        self._chosen_k = None
        if state.get("chosen_k") is not None or self._given_k() is None:
            self._chosen_k = _saved_number(state, "chosen_k", 1, n_texts)


def _check_k(k: int, n_texts: int) -> None:
    if k > n_texts:
        raise ValueError(f"n_neighbors is {k}, but there are only {n_texts} training texts")


def _report(progress: Progress, before: int, total: int, done: int, _: int) -> None:
    progress(before + done, total)


def seed_from(random_state: int | np.random.RandomState | None) -> int:
    """A 32-bit seed, drawn once so that a fitted model repeats itself."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.int64))
    return whole_number("random_state", random_state, least=0) % 2**32


def class_factors(class_weight: object, classes: Classes, sizes: Ints) -> Floats | None:
    """The factor that `class_weight` puts on the votes for each class."""
    if class_weight is None:
        return None
    if isinstance(class_weight, Mapping):
        factors = [class_weight.get(label, 1.0) for label in classes.tolist()]
        if not all(isinstance(x, Real) and 0 < float(x) < math.inf for x in factors):
            raise ValueError("the values of class_weight must be positive numbers")
        return np.array(factors, np.float64)
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(f"class_weight must be 'balanced', a dict or None, not {class_weight!r}")
    return np.asarray(sizes.sum() / (np.count_nonzero(sizes) * np.maximum(sizes, 1)))


def _saved_number(state: dict[str, Any], key: str, least: int, most: int) -> int:
    value = state.get(key)
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"the saved {key} is missing or out of range")
    return value
