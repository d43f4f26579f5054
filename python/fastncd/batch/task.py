"""What a job is made of: a worker, which may run anywhere, and a task around it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from fastncd.io.tables import Batch

#: Each output column's name and kind, as the writers take them.
Schema = dict[str, Any]


@dataclass
class Summary:
    """The counts of a run, including the rows that an earlier, interrupted run had done."""

    rows: int = 0
    #: The rows with no text.
    empty: int = 0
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


class Answer(NamedTuple):
    """What a worker found for a batch of texts, and how long that took."""

    columns: list[list[Any]]
    seconds: float


#: The costly part of a job. A worker can be pickled, so a cluster can run it.
Worker = Callable[[Sequence[str]], Answer]
#: A function that passes batches through a worker, and yields them in order with their answers.
Runner = Callable[[Worker, Iterable[Batch]], Iterator[tuple[Batch, Answer]]]


class Task(Protocol):
    """A worker, and how its answers become output. Only the worker leaves this process."""

    @property
    def worker(self) -> Worker:
        """What each batch's texts are passed to."""

    @property
    def schema(self) -> Schema:
        """The output columns that follow ``row``."""

    @property
    def max_rows(self) -> int:
        """The most rows in a batch, which bounds its memory."""

    def output(
        self, batch: Batch, answer: Answer
    ) -> tuple[Sequence[int] | None, Sequence[Sequence[Any]]]:
        """Each output row's position in `batch` (None for one row each), and the columns."""

    def score(self, batch: Batch, answer: Answer, summary: Summary) -> None:
        """Add what the task counts about a batch to `summary`."""


def run_here(worker: Worker, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Answer]]:
    """Run the worker in this process, one batch after another."""
    for batch in batches:
        yield batch, worker(batch.texts)
