"""The `progress` argument of long jobs: a function to call, or True for a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastncd._base.printable import safe

#: Called with the work done and the work in all. Some jobs add the name of their current stage.
Report = Callable[..., object]
Progress = Report | bool | None


@contextmanager
def reporting(progress: Progress, description: str) -> Iterator[Report | None]:
    """Yield the function that a job should report to, or None if nobody is watching.

    >>> with reporting(print, "Counting") as report:
    ...     report(1, 2)
    1 2
    """
    if callable(progress) or not progress:
        yield progress or None
    elif progress is True:
        with bar(description, transient=False) as report:
            yield report
    else:
        raise TypeError(f"progress must be True, False or a function, not {progress!r}")


def shifted(report: Report | None, before: int, total: int) -> Report | None:
    """`report` for one part of a job, which begins when `before` of its `total` is done."""
    return report and (lambda done, _: report(before + done, total))


@contextmanager
def bar(description: str, *, transient: bool) -> Iterator[Callable[..., None]]:
    """Draw a bar on standard error, and yield ``update(done, total, stage=None)``.

    The bar pulses until it is given a total. A `transient` bar is erased at the end.
    """
    from rich import progress
    from rich.console import Console

    # Rich's notebook mode needs ipywidgets. A notebook also shows a bar drawn as for a terminal.
    in_notebook = Console().is_jupyter
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True, force_jupyter=False, force_terminal=in_notebook or None),
        transient=transient,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as display:
        task = display.add_task(safe(description), total=None)

        def update(done: float, total: float | None, stage: str | None = None) -> None:
            if total == 0:
                done = total = 1
            display.update(task, completed=done, total=total, description=stage and safe(stage))

        yield update
