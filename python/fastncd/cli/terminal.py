"""Printing: users' text stays text, and progress shows only on a terminal."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    r"""`text` on one line, with every character that a terminal would obey spelled out.

    >>> print(safe("red\x1b[31m\nline"))
    red\x1b[31m\nline
    """
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def say(message: str, *, stderr: bool = False) -> None:
    """Print a result, keeping its line breaks and no other control character."""
    lines = "\n".join(map(safe, message.split("\n")))
    print(lines, file=sys.stderr if stderr else sys.stdout, flush=True)


def note(message: str) -> None:
    """Print a remark to standard error, out of the way of piped results."""
    say(message, stderr=True)


def console(*, stderr: bool = False) -> Console:
    """A Rich console that reads no markup or emoji codes. Pass users' text through `safe`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left; yield ``update(done, total, description=None)``.

    The bar pulses until it is given a total.
    """
    if not sys.stderr.isatty():
        yield lambda *_, **__: None
        return

    from rich import progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console(stderr=True),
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
