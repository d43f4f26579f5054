"""The `progress` argument of long jobs: a function to call, or True for a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastncd._base.printable import safe

#: Called with the work done and the work in all. Some jobs add the name of their current stage.
Report = Callable[..., object]
Progress = Report | bool | None

_BAR = "{l_bar}{bar}| {elapsed}, {remaining} left"


@contextmanager
def reporting(progress: Progress, description: str) -> Iterator[Report | None]:
    """Yield the function that a job should report to, or None if nobody is watching.

    >>> with reporting(print, "Counting") as report:
    ...     report(1, 2)
    1 2
    """
    if callable(progress) or not progress:
        yield progress or None
        return
    if progress is not True:
        raise TypeError(f"progress must be True, False or a function, not {progress!r}")

    # A text bar on standard error shows in terminals and notebooks alike, and needs no widgets.
    from tqdm import tqdm

    with tqdm(desc=description, total=1, bar_format=_BAR, miniters=0) as bar:

        def report(done: int, total: int, stage: str | None = None) -> None:
            if stage is not None:
                bar.set_description_str(safe(stage), refresh=False)
            bar.update((min(done / total, 1) if total else 1) - bar.n)

        yield report
