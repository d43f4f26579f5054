"""Cutting a stream of rows into batches of about a second each.

A row takes microseconds or minutes, depending on the model and the machine, so the size comes
from the last batch's time. No result depends on where a batch ends.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fastncd.io.tables import Batch

_SECONDS = 1.0
_GROWTH = 4.0
# A row costs about as much as this many characters, whatever its length.
_ROW_WORK = 64


def work(texts: Sequence[str]) -> int:
    """A rough measure of what some rows cost."""
    return sum(map(len, texts)) + _ROW_WORK * len(texts)


class Pacer:
    """Sizes each batch from the time that an earlier one took.

    Both the texts and the work of a batch are bounded, since either may decide a model's time.
    """

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._most_texts, self._most_work = 1.0, 1.0

    def batches(self, blocks: Iterable[Batch]) -> Iterator[Batch]:
        """The rows of `blocks`, in order. A block is cut where needed, and never held back."""
        for block in blocks:
            if self._fits(block):
                yield block
                continue
            lengths = np.fromiter(map(len, block.texts), np.intp, len(block))
            texts = np.cumsum(np.r_[0, lengths > 0])
            done = np.cumsum(np.r_[0, lengths]) + _ROW_WORK * texts
            start = 0
            while start < len(block):
                stop = min(
                    int(texts.searchsorted(texts[start] + self._most_texts)),
                    int(done.searchsorted(done[start] + self._most_work)),
                    start + self._most_rows,
                )
                yield block[start:stop]
                start = stop

    def observe(self, batch: Batch, seconds: float) -> None:
        """Learn from a finished batch."""
        if not (texts := list(filter(None, batch.texts))):
            return
        factor = _SECONDS / max(seconds, _SECONDS / _GROWTH)
        most_texts, most_work = len(texts) * factor, work(texts) * factor
        if factor == _GROWTH:
            # A quick batch may be the short end of a block, which is no reason to slow down.
            most_texts, most_work = (
                max(most_texts, self._most_texts),
                max(most_work, self._most_work),
            )
        self._most_texts, self._most_work = most_texts, most_work

    def _fits(self, block: Batch) -> bool:
        few = len(block) <= min(self._most_rows, self._most_texts)
        return few and work(block.texts) <= self._most_work
