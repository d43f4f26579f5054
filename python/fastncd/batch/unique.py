"""``filter --unique``: finding the records whose text repeats an earlier one."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from fastncd._base.arrays import Ints
from fastncd._base.memory import check_memory
from fastncd.batch.layout import Layout
from fastncd.batch.task import Summary
from fastncd.io.tables import Batch, Reader
from fastncd.scoring.duplicates import copy_finder, fingerprints

#: The most rows among which exact copies are found, and among which near-copies are.
MAX_ROWS, MAX_NEAR_ROWS = 100_000_000, 10_000_000
#: The columns that the table of dropped rows has before their own.
DROPPED_SCHEMA = {"kept_row": "int", "kept_text": "text"}

# The bytes of memory that finding exact copies takes for a row, and near-copies for a row and for
# a character.
_EXACT_ROW, _NEAR_ROW, _NEAR_CHARACTER = 80, 600, 4


def find_originals(reader: Reader, similarity: float, summary: Summary) -> Ints:
    """For each row, counted from 0, the first row with the same or a similar text.

    A row with no text is its own original, unless it is malformed or wholly blank: then it has -1.
    """
    near = similarity < 1
    limit, keys, has_text = MAX_NEAR_ROWS if near else MAX_ROWS, bytearray(), bytearray()
    bad, characters = list[int](), 0
    for batch in reader.batches():
        summary.count(batch)
        if summary.rows > limit:
            raise ValueError(
                f"{reader.name} has over {limit:,} rows, the limit: filter it in parts"
            )
        has_text += bytes(map(bool, batch.texts))
        bad += (row - 1 for row in {*batch.faults, *_blank_rows(batch)})
        characters += sum(map(len, batch.texts))
        if not near:
            keys += b"".join(fingerprints(filter(None, batch.texts)))
    size = summary.rows * _NEAR_ROW + characters * _NEAR_CHARACTER
    size = size if near else summary.rows * _EXACT_ROW
    check_memory(size, f"Comparing {summary.rows:,} rows", "Filter the input in parts.")

    texts = (text for batch in reader.batches() for text in batch.texts if text)
    groups = copy_finder(texts, similarity).groups() if near else np.frombuffer(keys, "S16")
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    originals, rows = np.arange(summary.rows), np.flatnonzero(np.frombuffer(has_text, bool))
    originals[rows], originals[bad] = rows[firsts[numbers]], -1
    return originals


def _blank_rows(batch: Batch) -> Iterator[int]:
    columns: Any = batch.kept or [batch.lines or ()]
    for at in (at for at, text in enumerate(batch.texts) if not text):
        if all(column[at] is None or not str(column[at]).strip() for column in columns):
            yield batch.rows[at]


def dropped_rows(reader: Reader, originals: Ints, layout: Layout) -> Iterator[bytes]:
    """The table of each dropped record, beside the row and text that were kept in its place."""
    is_copy = (originals != np.arange(len(originals))) & (originals >= 0)
    n_copies = np.bincount(originals[is_copy], minlength=len(originals))
    kept_texts: dict[int, str] = {}
    yield layout.writer.start()
    for batch in reader.batches():
        part = slice(batch.rows.start - 1, batch.rows.stop - 1)
        kept_texts.update(compress(zip(batch.rows, batch.texts, strict=True), n_copies[part]))
        positions = np.flatnonzero(is_copy[part]).tolist()
        kept_rows = (originals[part][positions] + 1).tolist()
        yield layout.encode(batch, positions, [kept_rows, [kept_texts[row] for row in kept_rows]])
