"""The progress of a job that runs in stages."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fastncd._base.progress import Report

#: A function that is told what share of one stage is done, from 0 to 1.
Advance = Callable[[float], object]

_STEPS_PER_STAGE = 1_000_000


class Stages:
    """Gives each named stage an equal part of the progress."""

    def __init__(self, report: Report | None, names: Sequence[str]) -> None:
        self._report, self._names = report, list(names)

    def begin(self, name: str) -> Advance:
        """Report that a stage has begun, and return the function that reports how far it is."""
        position, total = self._names.index(name), len(self._names) * _STEPS_PER_STAGE

        def advance(share: float) -> None:
            if self._report:
                self._report(round((position + share) * _STEPS_PER_STAGE), total, name)

        advance(0)
        return advance


def equal_parts(advance: Advance, count: int) -> Iterator[Advance]:
    """Divide a stage into `count` parts that run one after another."""

    def advance_part(part: int, share: float) -> None:
        advance((part + share) / count)

    return (partial(advance_part, part) for part in range(count))


def as_report(advance: Advance) -> Report:
    """`advance` as the ``progress`` argument of a search."""
    return lambda done, total: advance(done / total if total else 1)
