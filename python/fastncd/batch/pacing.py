"""Cutting a stream of records into batches of about a second each.

A row takes microseconds or minutes, depending on the model and the machine, so the size comes
from the last batch's time. No result depends on where a batch ends.
"""

from collections.abc import Iterable, Iterator

from fastncd.io.tables import Record

_SECONDS = 1.0
_GROWTH = 4.0
# These bound memory. Both are reached early, so that a long file needs no more than a short one.
_MOST_ROWS = 1024
_MOST_WORK = 1 << 20
_MOST_PROBABILITIES = 1 << 22


def work(text: str) -> int:
    """A rough measure of what a row costs: its length, and a little for being there."""
    return len(text) + 64


class Pacer:
    """Sizes each batch from the time that an earlier one took."""

    def __init__(self, n_classes: int) -> None:
        self._most_rows = min(_MOST_ROWS, _MOST_PROBABILITIES // n_classes)
        self._texts, self._work = 1.0, 1.0

    def batches(self, records: Iterable[Record]) -> Iterator[list[Record]]:
        """The records, in order."""
        batch: list[Record] = []
        texts = done = 0
        for record in records:
            batch.append(record)
            if record.text:
                texts += 1
                done += work(record.text)
            if texts >= self._texts or done >= self._work or len(batch) >= self._most_rows:
                yield batch
                batch, texts, done = [], 0, 0
        if batch:
            yield batch

    def observe(self, batch: list[Record], seconds: float) -> None:
        """Learn from a finished batch. Texts and bytes are both bounded: either may be the cost."""
        if sizes := [work(record.text) for record in batch if record.text]:
            factor = _SECONDS / max(seconds, _SECONDS / _GROWTH)
            self._texts = len(sizes) * factor
            self._work = min(sum(sizes) * factor, _MOST_WORK)
