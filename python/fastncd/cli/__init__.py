"""The ``fastncd`` command: it parses, calls the library and prints.

Each command is the function `command` of the module with its name. Those modules import the
library inside the function, so that ``--help`` loads neither NumPy nor scikit-learn.
"""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module

import click

from fastncd._native import __version__
from fastncd.cli.flags import as_flags, flag_of
from fastncd.cli.parsing import Command
from fastncd.cli.terminal import note
from fastncd.methods import OptionError

COMMANDS = (
    "demo",
    "classify",
    "fit",
    "predict",
    "filter",
    "evaluate",
    "compare",
    "audit",
    "explain",
    "group",
    "search",
    "tree",
    "distances",
    "recall",
)


class _Commands(click.Group):
    """The commands. Only the one that is asked for is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return Command(cmd_name, import_module(f"{__name__}.{cmd_name}").command)
        if close := get_close_matches(cmd_name, COMMANDS, 1):
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {close[0]!r}?")
        return None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            # Click would exit with the status of a failure.
            ctx.exit(130)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="%(prog)s %(version)s", help="Show the version.")
def _root() -> None:
    """Classify text by compression."""


def _describe(error: Exception) -> str:
    if isinstance(error, OptionError):
        return f"{flag_of(error.option)} does not apply to {error.method}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (set FASTNCD_TRACEBACK=1 to see where)"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit; a failure is one message and a non-zero status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # SIGTERM is handled as Ctrl-C is, so that temporary files are removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(as_flags(f"Warning: {message}"))
        try:
            # On Windows, Click would expand ~, $ and wildcards in every argument, texts included.
            _root.main(arguments, prog_name="fastncd", windows_expand_args=False)
        except Exception as error:
            if os.environ.get("FASTNCD_TRACEBACK"):
                raise
            note(f"Error: {as_flags(_describe(error))}")
            sys.exit(1)
        finally:
            signal.signal(signal.SIGTERM, previous)
