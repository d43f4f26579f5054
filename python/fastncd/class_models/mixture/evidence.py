"""What the mixture knows about a (text, class) pair.

There are three sources, in this order: the nats that the class's phrase codes save on the text; the
``lz77`` distances to the class's texts among the nearest; and the class's size.
"""

import numpy as np
from numpy.typing import NDArray

from fastncd import _native
from fastncd._base.labels import Codes
from fastncd.class_models.base import Floats
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions

N_SAVINGS = _native.Phrasebook.FEATURES
N_FEATURES = N_SAVINGS + 5

# The features whose weights may not be negative, so resembling a class never counts against it.
# Free of that are the class's size, and the first four views of each kind of phrase: they see only
# phrases that several classes share, and serve to discount those.
NEVER_NEGATIVE = np.array(
    [i for i in range(N_FEATURES - 1) if i >= N_SAVINGS or i % _native.Phrasebook.VIEWS >= 4]
)

_NEIGHBOURS = 12
# The index measures this many texts. Its own choice takes twice as long and adds no accuracy here.
_CANDIDATES = 80
# Held-out texts ask for this many more, since those of their own fold do not count.
_SPARE_NEIGHBOURS = 8
# Neighbours are found by a text's first bytes: on long texts the rest adds time and no accuracy.
_HEAD = 256
# Evidence grows more slowly than a text does, so savings are divided by this power of its length.
_LENGTH_POWER = 0.4


class Evidence:
    """The class models and the neighbour index of labelled texts."""

    def __init__(self, texts: list[bytes], codes: Codes, n_classes: int, threads: int) -> None:
        self.texts, self.codes, self.n_classes = texts, codes, n_classes
        self._book = _native.Phrasebook(n_classes)
        # Class by class, each new tally goes to the end of its list.
        rows = codes.argsort(kind="stable")
        self._book.learn([texts[row] for row in rows], codes[rows].tolist(), False, threads)
        self._corpus = Corpus(
            _heads(texts),
            DistanceOptions("lz77", search="index", candidates=_CANDIDATES),
            n_jobs=threads,
        )
        self._log_sizes = np.log(np.maximum(np.bincount(codes, minlength=n_classes), 1))

    def features(self, texts: list[bytes], threads: int) -> NDArray[np.float32]:
        """The features by text and class."""
        return self._join(texts, self._nearest(texts, _NEIGHBOURS + 1, threads), threads)

    def held_out_features(self, rows: Codes, threads: int) -> NDArray[np.float32]:
        """The features of training texts, as if none of `rows` had been trained on.

        No other thread may use the evidence meanwhile, nor anyone after an error.
        """
        texts, codes = [self.texts[row] for row in rows], self.codes[rows].tolist()
        distances, indices = self._nearest(texts, _NEIGHBOURS + 1 + _SPARE_NEIGHBOURS, threads)
        hidden = np.isin(indices, rows)
        # A hidden neighbour is put as far away as the furthest other, where it has no say.
        furthest = np.where(hidden, distances.min(), distances).max(axis=1, keepdims=True)
        keep = np.arange(len(rows))[:, None], hidden.argsort(kind="stable")[:, : _NEIGHBOURS + 1]
        nearest = np.where(hidden, furthest, distances)[keep], indices[keep]

        self._book.learn(texts, codes, True, threads)
        features = self._join(texts, nearest, threads)
        self._book.learn(texts, codes, False, threads)
        return features

    def scores(self, texts: list[bytes], weights: Floats, threads: int) -> Floats:
        """``features(texts) @ weights``, in far less time and memory."""
        savings = self._book.scores(texts, _by_kind(weights), threads)
        scores = savings.reshape(len(texts), self.n_classes) * _damping(texts)[:, None]
        others = self._others(*self._nearest(texts, _NEIGHBOURS + 1, threads))
        # A matrix product would round a text's score by its place in the batch.
        for weight, feature in zip(weights[N_SAVINGS:], others, strict=True):
            scores += weight * feature
        return scores

    def byte_scores(self, text: bytes, weights: Floats) -> Floats:
        """The phrase codes' part of one text's scores, by class and byte."""
        savings = self._book.byte_scores(text, _by_kind(weights))
        return savings.reshape(len(text), self.n_classes).T * _damping([text])

    def _nearest(self, texts: list[bytes], k: int, threads: int) -> tuple[Floats, Codes]:
        self._corpus.n_jobs = threads
        return self._corpus.kneighbors(_heads(texts), min(k, len(self._corpus)))

    def _join(
        self, texts: list[bytes], nearest: tuple[Floats, Codes], threads: int
    ) -> NDArray[np.float32]:
        savings = self._book.features(texts, threads).reshape(len(texts), self.n_classes, N_SAVINGS)
        savings *= _damping(texts).astype(np.float32)[:, None, None]
        return np.concatenate([savings, np.dstack(self._others(*nearest))], 2, dtype=np.float32)

    def _others(self, distances: Floats, indices: Codes) -> list[Floats]:
        """The features after the savings, each by text and class."""
        margins = distances[:, -1:] - distances
        cells = np.arange(len(margins))[:, None], self.codes[indices]
        total, best = np.zeros((2, len(margins), self.n_classes))
        np.add.at(total, cells, margins)
        np.maximum.at(best, cells, margins)
        share = total / (margins.sum(axis=1, keepdims=True) + 1e-9)
        sizes = np.broadcast_to(self._log_sizes, total.shape)
        return [total, best, share, np.log(share + 0.02), sizes]


def _heads(texts: list[bytes]) -> list[bytes]:
    return [text[:_HEAD].lower() for text in texts]


def _damping(texts: list[bytes]) -> Floats:
    return np.array([(len(text) + 8) ** -_LENGTH_POWER for text in texts], np.float64)


def _by_kind(weights: Floats) -> list[list[float]]:
    return [kind.tolist() for kind in weights[:N_SAVINGS].reshape(-1, _native.Phrasebook.VIEWS)]
