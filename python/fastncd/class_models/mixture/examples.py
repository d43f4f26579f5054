"""The training rows, with copies merged."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from fastncd._base.arrays import Floats, Ints, rank_within_class
from fastncd._base.labels import Codes

# In training, one text may weigh this many times as much as the average text.
_MAX_RELATIVE_WEIGHT = 20
# A smaller relative weight would underflow in single precision, and has no effect anyway.
_MIN_RELATIVE_WEIGHT = 1e-6


class Examples(NamedTuple):
    """The distinct pairs of text and label, sorted by hash, so that row order has no effect."""

    texts: list[bytes]
    codes: Codes
    #: The sum of the sample weights of the pair's copies.
    counts: Floats
    #: The number of each example's text. Examples with the same text are adjacent.
    groups: Ints
    n_classes: int

    @classmethod
    def merge(
        cls, texts: list[bytes], codes: Codes, sample_weight: Floats, n_classes: int
    ) -> "Examples":
        """Merge the copies among the rows, and drop the rows whose weight is zero."""
        digests = b"".join([blake2b(text, digest_size=16).digest() for text in texts])
        high, low = np.frombuffer(digests, "<u8").reshape(-1, 2).T
        # Sorting by weight too makes the sums independent of the order of the rows.
        rows = np.lexsort((sample_weight, codes, low, high))
        rows = rows[sample_weight[rows] > 0]
        new_text = np.append(True, (np.diff(high[rows]) != 0) | (np.diff(low[rows]) != 0))
        starts = np.flatnonzero(new_text | (np.diff(codes[rows], prepend=-1) != 0))
        return cls(
            [texts[row] for row in rows[starts]],
            codes[rows[starts]],
            np.add.reduceat(sample_weight[rows], starts),
            new_text[starts].cumsum() - 1,
            n_classes,
        )

    def first(self, count: int) -> "Examples":
        """The first examples, which are a random sample."""
        rows = slice(count)
        return Examples(
            self.texts[rows], self.codes[rows], self.counts[rows], self.groups[rows], self.n_classes
        )

    def sizes(self) -> Ints:
        """The number of distinct texts in each class."""
        return np.bincount(self.codes, minlength=self.n_classes)

    def lengths(self) -> Ints:
        """The bytes of each example's text."""
        return np.fromiter(map(len, self.texts), np.intp, len(self.texts))

    def weights(self) -> Floats:
        """The counts, scaled so that the average text weighs 1 and capped at about 20 a text."""
        totals = capped = np.bincount(self.groups, self.counts)
        # Capping lowers the mean, so it is repeated.
        for _ in range(4):
            capped = np.minimum(capped, _MAX_RELATIVE_WEIGHT * capped.mean())
        weights = self.counts / totals[self.groups] * (capped / capped.mean())[self.groups]
        return np.asarray(np.maximum(weights, _MIN_RELATIVE_WEIGHT))

    def folds(self, n_folds: int, *, staggered: bool) -> Ints:
        """A fold for each example. Examples with the same text share one.

        Each fold takes equally from all classes, so that the classes' sizes give no label away.
        With `staggered`, classes start at different folds, so that each fold is a fair sample.
        """
        first_codes = self.codes[np.flatnonzero(np.diff(self.groups, prepend=-1))]
        return ((rank_within_class(first_codes) + staggered * first_codes) % n_folds)[self.groups]
