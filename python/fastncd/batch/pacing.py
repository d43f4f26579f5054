"""Cutting a stream of rows into batches of about a second each.

A row takes microseconds or minutes, depending on the model and the machine, so the size comes
from the last batch's time. No result depends on where a batch ends.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from fastncd.batch.task import Columns, Worker
from fastncd.io.tables import Batch

_SECONDS = 1.0
# A batch is at most this many times as large as the last one.
_GROWTH = 4.0
# A row costs about as much as this many characters, whatever its length.
_ROW_WORK = 64
# Threads that share less work than this spend much of their time waiting for one another.
_READ_AHEAD_WORK = 1 << 21
# The other columns may be far larger than the texts, so the reader's blocks are counted too.
_READ_AHEAD_BLOCKS = 16


def work(texts: Sequence[str]) -> int:
    """The estimated cost of some rows, in characters."""
    return sum(map(len, texts)) + _ROW_WORK * len(texts)


def timed(worker: Worker, texts: Sequence[str]) -> tuple[Columns, float]:
    """A worker's answer, and the seconds that it took."""
    started = time.perf_counter()
    return worker(texts), time.perf_counter() - started


def read_ahead(blocks: Iterable[Batch]) -> Iterator[Batch]:
    """The rows of `blocks`, which a second thread reads while the caller works on earlier ones.

    The caller stays on the main thread, where Ctrl-C can stop it, and releases the GIL as it works.
    """
    remaining = iter(blocks)

    def read() -> list[Batch]:
        group, size = [], 0
        for block in islice(remaining, _READ_AHEAD_BLOCKS):
            group.append(block)
            if (size := size + work(block.texts)) >= _READ_AHEAD_WORK:
                break
        return group

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(read)
        while group := coming.result():
            coming = pool.submit(read)
            yield _joined(group)


def _joined(blocks: list[Batch]) -> Batch:
    def column(parts: Iterable[Any]) -> list[Any]:
        return list(chain.from_iterable(parts))

    first, last = blocks[0], blocks[-1]
    names = [name for name in ("texts", "labels", "names", "lines") if getattr(first, name)]
    columns: Any = {name: column(getattr(block, name) or () for block in blocks) for name in names}
    return replace(
        last,
        rows=range(first.rows.start, last.rows.stop),
        kept=list(map(column, zip(*(block.kept for block in blocks), strict=True))),
        faults=dict(column(block.faults.items() for block in blocks)),
        **columns,
    )


class Pacer:
    """Sizes each batch from the time that an earlier one took.

    Both the texts and the work of a batch are bounded, since either may decide a model's time.
    """

    def __init__(self, max_rows: int) -> None:
        self._max_rows = max_rows
        self._max_texts, self._max_work = 1.0, 1.0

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
                    int(texts.searchsorted(texts[start] + self._max_texts)),
                    int(done.searchsorted(done[start] + self._max_work)),
                    start + self._max_rows,
                )
                yield block[start:stop]
                start = stop

    def observe(self, batch: Batch, seconds: float) -> None:
        """Size the next batches from the time that `batch` took."""
        if not (texts := list(filter(None, batch.texts))):
            return
        factor = _SECONDS / max(seconds, _SECONDS / _GROWTH)
        max_texts, max_work = len(texts) * factor, work(texts) * factor
        if factor == _GROWTH:
            # A quick batch may be the small remainder of a block, so it never lowers the limits.
            max_texts, max_work = (
                max(max_texts, self._max_texts),
                max(max_work, self._max_work),
            )
        self._max_texts, self._max_work = max_texts, max_work

    def _fits(self, block: Batch) -> bool:
        few = len(block) <= min(self._max_rows, self._max_texts)
        return few and work(block.texts) <= self._max_work
