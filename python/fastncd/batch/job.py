"""Running a task over every row of a table, and writing its output to a file or a stream."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat

from fastncd._base.atomic import PathLike
from fastncd._base.texts import Text, text_bytes
from fastncd._native import __version__
from fastncd.batch.layout import Layout
from fastncd.batch.pacing import Pacer, read_ahead, timed, work
from fastncd.batch.task import Runner, Summary, Task
from fastncd.io.tables import Batch, Reader

#: A function that is given the output's bytes as they are produced.
Sink = Callable[[bytes], object]


@dataclass(frozen=True)
class Job:
    """A task, how its output is laid out, and where it runs."""

    task: Task
    layout: Layout
    #: The cluster that does the work, if any.
    runner: Runner | None = None
    #: Whether a second thread reads the next rows while the task works.
    read_ahead: bool = False
    #: Whether the input is read only once, shard by shard, and on a cluster by the workers.
    #: Otherwise a first pass finds a bad row at once, and not after hours of work.
    by_shard: bool = False

    def run(
        self,
        reader: Reader,
        output: PathLike | Sink,
        task_id: str,
        progress: Callable[[Summary], object] = lambda summary: None,
    ) -> Summary:
        """Write the task's output for every row of `reader`.

        A file is resumed from where an interrupted run stopped, provided that `task_id`, the input
        and the output's columns are the same.
        """
        writer = self.layout.writer

        def write_rows(summary: Summary, write: Sink, fresh: bool = True) -> None:
            if fresh:
                if not self.by_shard:
                    summary.total_work = sum(work(batch.texts) for batch in reader.batches())
                write(writer.start())
            progress(summary)
            for data in self._shards(reader, summary):
                write(data)
                progress(summary)
            if not self.by_shard and summary.work != summary.total_work:
                raise ValueError(f"{reader.name} changed while it was being read")

        if callable(output):
            summary = Summary()
            write_rows(summary, output)
            return summary

        from fastncd.batch.checkpoint import checkpoint

        job = (task_id, reader.fingerprint(), writer.format, writer.schema)
        with checkpoint(output, digest_texts((), job)) as rows:
            summary = Summary(**rows.saved or {})
            summary.resumed = summary.rows
            write_rows(summary, lambda data: rows.append(data, vars(summary)), rows.saved is None)
            rows.append(b"", vars(summary), last=True)
            rows.finish(writer.finish)
        return summary

    def encoded(self, blocks: Iterable[Batch], summary: Summary) -> Iterator[bytes]:
        """Yield the output batch by batch. Each batch is first added to `summary`."""
        pacer, running = Pacer(self.task.max_rows), deque[Batch]()

        def texts() -> Iterator[list[str]]:
            for batch in pacer.batches(read_ahead(blocks) if self.read_ahead else blocks):
                running.append(batch)
                yield batch.texts

        for answer, seconds in (self.runner or map)(partial(timed, self.task.worker), texts()):
            batch = running.popleft()
            pacer.observe(batch, seconds)
            summary.count(batch)
            summary.work += work(batch.texts)
            yield self.layout.encode(batch, *self.task.output(batch, answer, summary))

    def _shards(self, reader: Reader, summary: Summary) -> Iterator[bytes]:
        """Yield the output of the rows that `summary` does not count yet."""
        shards = deque(reader.shards() if self.by_shard else [reader])
        on_workers = len(shards) > 1
        # A reader holds on to the start of its file, so each is let go once it has been read.
        left = islice((shards.popleft() for _ in range(len(shards))), summary.shard, None)
        parts = zip(left, chain([summary.rows - summary.shard_start], repeat(0)), strict=False)
        if self.runner and on_workers:
            for data, counts in self.runner(partial(_whole_shard, self.task, self.layout), parts):
                summary.add(counts)
                summary.next_shard()
                yield data
        else:
            for shard, skip in parts:
                yield from self.encoded(shard.batches(skip), summary)
                summary.next_shard()


def _whole_shard(task: Task, layout: Layout, part: tuple[Reader, int]) -> tuple[bytes, Summary]:
    """What a cluster's worker does with a shard and the number of rows to skip in it."""
    (shard, skip), summary = part, Summary()
    if not all(path.exists() for path in shard.paths):
        raise ValueError(f"the workers read the shards, and one cannot see {shard.paths[0]}")
    data = b"".join(Job(task, layout).encoded(shard.batches(skip), summary))
    summary.notes += shard.notes
    return data, summary


def digest_texts(texts: Iterable[Text], settings: object) -> str:
    """A digest of texts and of the plain values that go with them, for use as a `task_id`."""
    digest = hashlib.sha256(ascii((__version__, settings)).encode())
    for data in map(text_bytes, texts):
        digest.update(b"%d %b" % (len(data), data))
    return digest.hexdigest()
