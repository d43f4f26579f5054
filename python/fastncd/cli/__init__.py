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
from importlib import import_module
from typing import Annotated

import typer

from fastncd.cli.flags import as_flags, flag_of
from fastncd.cli.options import expand_groups
from fastncd.cli.terminal import note
from fastncd.methods import OptionError

COMMANDS = (
    "demo",
    "classify",
    "fit",
    "predict",
    "evaluate",
    "compare",
    "audit",
    "explain",
    "search",
    "tree",
    "distances",
    "recall",
)


def _show_version(asked: bool) -> None:
    if asked:
        from fastncd import __version__

        typer.echo(f"fastncd {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Classify text by compression."""


def build_app() -> typer.Typer:
    """The Typer application with every command."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        # Rich's help pages take longer to import than NumPy does.
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        app.command(name)(expand_groups(import_module(f"{__name__}.{name}").command))
    return app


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
    # Being told to stop should tidy up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(as_flags(f"Warning: {message}"))
        try:
            build_app()(arguments, prog_name="fastncd")
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as error:
            if os.environ.get("FASTNCD_TRACEBACK"):
                raise
            note(f"Error: {as_flags(_describe(error))}")
            sys.exit(1)
        finally:
            signal.signal(signal.SIGTERM, previous)
