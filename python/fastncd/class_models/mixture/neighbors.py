"""The evidence of the nearest training texts, for texts that the phrase weights do not settle."""

import numpy as np

from fastncd._base.arrays import Floats, Ints, Mask, softmax
from fastncd._base.labels import Codes
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions

#: The phrase weights' score, then the four features of `Neighbors.features`.
N_NEIGHBOR_FEATURES = 5

# Neighbours seldom overturn a class that is likelier than this, and they take most of the time.
_SURE = 0.9
_NEIGHBORS = 12
# The index measures this many texts. Its own choice takes far longer and adds no accuracy here.
_CANDIDATES = 48
# A held-out text asks for this many more neighbours, since those of its own fold do not count.
_SPARE_NEIGHBORS = 6
# Neighbours are found by a text's first bytes: on long texts the rest adds time and no accuracy.
_HEAD_BYTES = 256


def unsettled(scores: Floats) -> Mask:
    """Whether each row of log odds leaves room for the neighbours to matter."""
    return np.asarray(softmax(scores).max(axis=1) < _SURE)


class Neighbors:
    """An ``lz77`` index of the starts of labelled texts."""

    def __init__(self, texts: list[bytes], codes: Codes, n_classes: int, threads: int) -> None:
        self.heads, self.codes, self._n_classes = _heads(texts), codes, n_classes
        options = DistanceOptions("lz77", search="index", candidates=_CANDIDATES)
        self._corpus = Corpus(self.heads, options, n_jobs=threads)

    def features(self, texts: list[bytes], threads: int) -> list[Floats]:
        """Four features, each with a row for each text and a column for each class.

        A neighbour's closeness is how much nearer it is than the furthest neighbour. The features
        are a class's total and greatest closeness, its share of all, and the smoothed log of that.
        """
        classes = np.arange(self._n_classes)[None]
        return self._features(*self._nearest(texts, _NEIGHBORS + 1, threads), classes)

    def held_out_features(
        self, rows: Ints, folds: Ints, classes: Codes, threads: int
    ) -> list[Floats]:
        """The features of training texts for their candidate `classes`, from other folds' texts."""
        texts = [self.heads[row] for row in rows]
        distances, indices = self._nearest(texts, _NEIGHBORS + 1 + _SPARE_NEIGHBORS, threads)
        hidden = folds[indices] == folds[rows, None]
        # A hidden neighbour is put as far away as the furthest other, where its closeness is zero.
        furthest = np.where(hidden, 0, distances).max(axis=1, keepdims=True)
        keep = np.arange(len(rows))[:, None], hidden.argsort(kind="stable")[:, : _NEIGHBORS + 1]
        return self._features(np.where(hidden, furthest, distances)[keep], indices[keep], classes)

    def _nearest(self, texts: list[bytes], k: int, threads: int) -> tuple[Floats, Ints]:
        # Threads that predict at once all write the same value here.
        self._corpus.n_jobs = threads
        return self._corpus.kneighbors(_heads(texts), min(k, len(self.heads)))

    def _features(self, distances: Floats, indices: Ints, classes: Codes) -> list[Floats]:
        closeness = distances[:, -1:] - distances
        rows, ranks, columns = np.nonzero(self.codes[indices][:, :, None] == classes[:, None])
        total, best = np.zeros((2, len(closeness), classes.shape[1]))
        np.add.at(total, (rows, columns), closeness[rows, ranks])
        np.maximum.at(best, (rows, columns), closeness[rows, ranks])
        share = total / (closeness.sum(axis=1, keepdims=True) + 1e-9)
        return [total, best, share, np.log(share + 0.02)]


def _heads(texts: list[bytes]) -> list[bytes]:
    """The start of each text. Only ASCII is lower-cased, since a head need not be valid UTF-8."""
    return [text[:_HEAD_BYTES].lower() for text in texts]
