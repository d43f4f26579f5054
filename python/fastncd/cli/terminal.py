"""Printing: users' text stays text, and progress shows only on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastncd._base.printable import safe

_SLOW_SECONDS = 180


def say(message: str, *, stderr: bool = False) -> None:
    """Print a result, keeping its line breaks and no other control character."""
    print(safe(message, keep="\n"), file=sys.stderr if stderr else sys.stdout, flush=True)


def note(message: str) -> None:
    """Print a remark to standard error, out of the way of piped results."""
    say(message, stderr=True)


@contextmanager
def progress_bar(description: str, *, hidden: bool = False) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left; yield ``update(done, total, description=None)``.

    The bar pulses until it is given a total.
    """
    if hidden or not sys.stderr.isatty():
        yield lambda *_, **__: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(safe(description), total=None)

        def update(done: float, total: float | None, description: str | None = None) -> None:
            bar.update(
                task, completed=done, total=total, description=description and safe(description)
            )

        yield update


def warn_if_slow(update: Callable[..., None], advice: str | None) -> Callable[..., None]:
    """Wrap a progress function so that it gives `advice`, once, if the run will take minutes."""
    since, done_then, was_slow = time.monotonic(), 0.0, False

    def watch(done: float, total: float, *rest: object) -> None:
        nonlocal advice, since, done_then, was_slow
        update(done, total, *rest)
        now = time.monotonic()
        if not (done_then and advice):
            since, done_then = now, done
        elif done > done_then and now - since > 1:
            left = (now - since) * (total - done) / (done - done_then)
            # One slow interval may be a cluster's worker starting up, so two in a row are needed.
            if was_slow and left > _SLOW_SECONDS:
                span = f"{left / 60:.0f} minutes" if left < 7200 else f"{left / 3600:,.0f} hours"
                note(f"Exact search will take about {span}. {advice}")
                advice = None
            since, done_then, was_slow = now, done, left > _SLOW_SECONDS

    return watch
