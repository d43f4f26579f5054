"""The task of ``filter --like``: keeping the records that are nearest to a set of examples.

The job's first pass writes each row's mean distance to disk, where it can be resumed. The nearest
rows are then chosen from that file, and a second pass copies their records.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastncd._base.ranking import BLOCK
from fastncd.batch.layout import Layout
from fastncd.batch.task import Columns, Output, Summary
from fastncd.distance.corpus import Corpus
from fastncd.io.tables import Batch, Reader
from fastncd.io.tables.writers import Writer

#: The most examples, and the most records to keep.
MAX_EXAMPLES, MAX_KEPT = 100_000, 50_000_000

_CHUNK_ROWS = 1 << 16


class MeanDistanceTask:
    """Gives each row its mean distance to `examples`, which is infinite if it has no text."""

    def __init__(self, examples: Corpus) -> None:
        self._examples, self.max_rows = examples, BLOCK // len(examples)

    def worker(self, texts: Sequence[str]) -> Columns:
        """One column, of the distances."""
        means = iter(self._examples.distances(list(filter(None, texts))).mean(axis=1).tolist())
        return [[next(means) if text else np.inf for text in texts]]

    def output(self, batch: Batch, answer: Columns, summary: Summary) -> Output:
        """The distances, and nothing of the input."""
        return [], answer


class NearestWriter(Writer):
    """Takes a distance for each row of `reader`, and ends by writing the `count` nearest records.

    Of rows that are equally near, the earlier are kept.
    """

    def __init__(self, reader: Reader, records: Layout, count: int) -> None:
        super().__init__("distances", {})
        self._reader, self._records, self._count = reader, records, count
        #: The distances of the records that were written, in ascending order.
        self.distances = np.empty(0)

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        return np.array(columns[0], np.float64).tobytes()

    def finish(self, appended: Path) -> Path:
        rows, total = np.empty(0, np.intp), 0
        with appended.open("rb") as file:
            while len(chunk := np.fromfile(file, np.float64, max(self._count, _CHUNK_ROWS))):
                usable = np.flatnonzero(chunk < np.inf)
                distances = np.append(self.distances, chunk[usable])
                best = distances.argsort(kind="stable")[: self._count]
                self.distances, rows = distances[best], np.append(rows, usable + total)[best]
                total += len(chunk)
        records = appended.with_name("records")
        with records.open("wb") as target:
            target.writelines(self._records.copies(self._reader, np.sort(rows), total))
        return self._records.writer.finish(records)
