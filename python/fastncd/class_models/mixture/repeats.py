"""The labels of the texts that training saw more than once.

Such a text's own labels say more than any model does. Its probabilities are its label counts plus
`concentration` imagined copies, which are labelled as the rest of the mixture predicts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastncd import _native
from fastncd._base.arrays import Floats
from fastncd._base.labels import Codes
from fastncd.class_models.mixture.examples import Examples

#: Only the most repeated texts are kept, which bounds the size of a compact model.
MAX_REPEATS = 50_000


class Repeats(NamedTuple):
    """A hash, a class and a count for each label of each repeated text, sorted by the hashes."""

    keys: NDArray[np.uint64]
    codes: Codes
    counts: Floats
    concentration: float

    @classmethod
    def of(cls, examples: Examples, factors: Floats, concentration: float) -> "Repeats":
        """The repeated texts of `examples`. The classes' `factors` shift each text's counts."""
        groups, shifted = examples.groups, examples.counts * factors[examples.codes]
        totals = np.bincount(groups, examples.counts)[groups]
        counts = totals * (shifted / np.bincount(groups, shifted)[groups])
        rows = (-totals).argsort(kind="stable")[: np.count_nonzero(totals >= 2)]
        if len(rows) > MAX_REPEATS:
            # A text is kept with all its labels, or not at all.
            rows = rows[:MAX_REPEATS][groups[rows[:MAX_REPEATS]] != groups[rows[MAX_REPEATS]]]
        keys = _native.text_keys([examples.texts[row] for row in rows])
        order = keys.argsort(kind="stable")
        return cls(keys[order], examples.codes[rows[order]], counts[rows[order]], concentration)

    def update(self, texts: list[bytes], probabilities: Floats) -> None:
        """Correct, in place, the rows of `probabilities` whose texts are repeated ones."""
        if not len(self.keys):
            return
        keys = _native.text_keys(texts)
        starts = self.keys.searchsorted(keys)
        rows = np.flatnonzero(self.keys.take(starts, mode="clip") == keys)
        starts = starts[rows]
        sizes = self.keys.searchsorted(keys[rows], "right") - starts
        # These are the positions of all entries that match, text by text.
        entries = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        counts = self.concentration * probabilities[rows]
        cells = np.repeat(np.arange(len(rows)), sizes), self.codes[entries]
        np.add.at(counts, cells, self.counts[entries])
        probabilities[rows] = counts / counts.sum(axis=1, keepdims=True)
