"""The task of ``search``: the nearest rows of a corpus for each query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastncd.batch.task import Columns, Output, Summary
from fastncd.distance.corpus import Corpus
from fastncd.io.tables import Batch, Record
from fastncd.io.tables.writers import Schema

#: The most matches that a query may ask for.
MAX_MATCHES = 10_000

# A batch's output holds at most about this many matches, and this many characters of their texts.
_BATCH_MATCHES = 1 << 16
_BATCH_CHARACTERS = 1 << 26


@dataclass(frozen=True)
class Searcher:
    """Finds the distances and positions of the `k` nearest references of each text."""

    corpus: Corpus
    k: int

    def __call__(self, texts: Sequence[str]) -> Columns:
        """Search for the texts that are not empty."""
        distances, indices = self.corpus.kneighbors(list(filter(None, texts)), self.k)
        return [distances.tolist(), indices.tolist()]


class SearchTask:
    """Writes a row for each of a query's `k` nearest references, or for all if they are fewer.

    `records` are the references as their file has them. With `own_rows` the queries are the rows of
    that same file, and no row matches itself.
    """

    def __init__(self, corpus: Corpus, records: Sequence[Record], k: int, own_rows: bool) -> None:
        rows, shown = [r.row for r in records], [r.name or r.text for r in records]
        self.k = min(k, len(corpus) - own_rows)
        self.worker = Searcher(corpus, self.k + own_rows)
        self.schema: Schema = {
            "rank": "int",
            "match_row": "int",
            "distance": "float",
            "match_text": "text",
        }
        matches = min(_BATCH_MATCHES, _BATCH_CHARACTERS // max(map(len, shown)))
        self.max_rows = max(matches // self.k, 1)
        self._rows, self._shown, self._own_rows = rows, shown, own_rows

    def output(self, batch: Batch, answer: Columns, summary: Summary) -> Output:
        """The matches of each query that has a text, nearest first."""
        queries = [position for position, text in enumerate(batch.texts) if text]
        distances: list[float] = []
        indices: list[int] = []
        for position, near, found in zip(queries, *answer, strict=True):
            if self._own_rows:
                # The search found one reference too many: the query itself, or else the last.
                rows, own = [self._rows[index] for index in found], batch.rows[position]
                extra = rows.index(own) if own in rows else -1
                del near[extra], found[extra]
            distances += near
            indices += found
        columns: list[Sequence[Any]] = [
            [*range(1, self.k + 1)] * len(queries),
            [self._rows[index] for index in indices],
            distances,
            [self._shown[index] for index in indices],
        ]
        return [position for position in queries for _ in range(self.k)], columns
