"""Printing: users' text stays text, and progress shows only on a terminal."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from fastncd._base.printable import safe
from fastncd._base.progress import bar

_SLOW_SECONDS = 180


def say(message: str, *, stderr: bool = False) -> None:
    """Print a result, keeping its line breaks and no other control character."""
    print(safe(message, keep="\n"), file=sys.stderr if stderr else sys.stdout, flush=True)


def note(message: str) -> None:
    """Print a remark to standard error, out of the way of piped results."""
    say(message, stderr=True)


def progress_bar(
    description: str, *, hidden: bool = False
) -> AbstractContextManager[Callable[..., None]]:
    """Show a bar with the time left, if on a terminal; yield ``update(done, total, stage)``."""
    if hidden or not sys.stderr.isatty():
        return nullcontext(lambda *_, **__: None)
    return bar(description, transient=True)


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
