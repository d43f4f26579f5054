"""What a job is made of: a worker, which may run anywhere, and a task around it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from fastncd.io.tables import Batch
from fastncd.io.tables.writers import Schema

_NOTES_KEPT = 5


@dataclass
class Summary:
    """The counts of a run, including the rows that an earlier, interrupted run had done."""

    rows: int = 0
    #: The rows with no text.
    empty: int = 0
    #: The malformed rows that were skipped.
    bad: int = 0
    #: What is wrong with the first few of those, and what a cluster's workers noted as they read.
    notes: list[str] = field(default_factory=list)
    #: The rows that a filter let through.
    kept: int = 0
    #: The texts that were given no label.
    declined: int = 0
    #: The labelled texts that were scored.
    labelled: int = 0
    #: The score is `right` over `scored`. For the accuracy, they count texts. For the micro F1,
    #: they count the labels in the file and in the predictions, and those of them that are in both.
    right: int = 0
    scored: int = 0
    #: The scored texts that duplicate a training text, and their part of those two counts.
    leaked: int = 0
    leaked_right: int = 0
    leaked_scored: int = 0
    #: The texts with a label that the model lacks, and such labels in order of appearance.
    unknown: int = 0
    unknown_labels: dict[str, None] = field(default_factory=dict)
    #: The rows that were already done when this run began.
    resumed: int = 0
    #: The estimated cost of the rows done so far, and of all rows. See `pacing.work`.
    work: int = 0
    total_work: int = 0
    #: The shard that is being read, roughly how much of it is done, and the rows before it.
    shard: int = 0
    share: float = 0.0
    shard_start: int = 0

    def count(self, batch: Batch) -> None:
        """Add the rows of a batch."""
        self.notes += list(batch.faults.values())[: max(_NOTES_KEPT - self.bad, 0)]
        self.rows, self.share = self.rows + len(batch), batch.share
        self.bad += len(batch.faults)
        self.empty += batch.texts.count("") - len(batch.faults)

    def add(self, shard: "Summary") -> None:
        """Add what a cluster's worker counted while it filtered a shard."""
        for name in "rows", "empty", "bad", "kept":
            setattr(self, name, getattr(self, name) + getattr(shard, name))
        self.notes = [*dict.fromkeys(self.notes + shard.notes)][:_NOTES_KEPT]

    def next_shard(self) -> None:
        """Record that the current shard is done."""
        self.shard, self.share, self.shard_start = self.shard + 1, 0.0, self.rows


#: What a worker found for a batch of texts.
Columns = list[list[Any]]
#: Each output row's position in its batch (None for one row each), and the task's columns.
Output = tuple[Sequence[int] | None, Sequence[Sequence[Any]]]
#: The costly part of a job. A worker can be pickled, so a cluster can run it.
Worker = Callable[[Sequence[str]], Columns]
#: A function that works as `map` does, on a cluster.
Runner = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Task(Protocol):
    """A worker, and how its answers become output."""

    #: The most rows in a batch, which bounds its memory.
    max_rows: int

    @property
    def worker(self) -> Worker:
        """What each batch's texts are passed to."""

    def output(self, batch: Batch, answer: Columns, summary: Summary) -> Output:
        """The output for a batch. What the task counts about it is added to `summary`."""


class TableTask(Task, Protocol):
    """A task that writes a table of its own."""

    #: The output columns that follow ``row``.
    schema: Schema
