"""Building a Click command from the parameters of a function.

A parameter's default is an `argument`, an `option` or a `switch`. One whose type is a dataclass
stands for all the fields of that class, which is how commands share groups of options. Typer reads
such signatures too, but it takes longer to import than a small prediction does in all.
"""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from types import UnionType
from typing import Any, get_args, get_origin

import click

from fastncd.cli.flags import FLAGS


def argument(metavar: str, help: str, *, default: Any = MISSING) -> Any:
    """A positional parameter. It is required unless it has a default. A list takes several."""
    return field(default=default, metadata={"metavar": metavar, "help": help})


def option(metavar: str | None, help: str, *flags: str, default: Any = None, **more: Any) -> Any:
    """A named parameter. Without `flags`, ``text_column`` is spelled ``--text-column``.

    A list may be repeated. In `more`, ``min`` is the least value of an int, and ``common`` moves an
    option of a `FlagGroup` to the first section of the help.
    """
    return field(
        default=default, metadata={"metavar": metavar, "help": help, "flags": flags} | more
    )


def switch(help: str) -> Any:
    """An option that takes no value."""
    return option(None, help, default=False)


@dataclass(frozen=True)
class FlagGroup:
    """Options that a command takes together. None stands for an option that was not given.

    The first line of a subclass's docstring heads its section of the help.
    """

    def given(self) -> dict[str, Any]:
        """The options that the user set; the library's defaults stand for the rest."""
        return {name: value for name, value in vars(self).items() if value is not None}


class Command(click.Command):
    """Calls a function. Its help lists the arguments, the common options, and then each group."""

    def __init__(self, name: str, function: Callable[..., None]) -> None:
        super().__init__(name, callback=function, help=function.__doc__)
        self._groups: dict[str, Any] = {}
        self._sections: dict[str, list[Any]] = {"Arguments": [], "Options": []}
        for key, parameter in inspect.signature(function).parameters.items():
            if parameter.default is parameter.empty:
                self._groups[key] = parameter.annotation
            else:
                self._add(key, parameter.annotation, parameter.default, "Options")
        for group in self._groups.values():
            title = group.__doc__.splitlines()[0].rstrip(".")
            for one in fields(group):
                self._add(one.name, one.type, one, title if hasattr(group, "given") else "Options")

    def _add(self, name: str, kind: Any, declared: Any, heading: str) -> None:
        about, kind = declared.metadata, get_args(kind)[0] if type(kind) is UnionType else kind
        several = get_origin(kind) is list
        kind = get_args(kind)[0] if several else kind
        kind = click.IntRange(min=about["min"]) if "min" in about else kind
        shared = {
            "type": kind,
            "metavar": about["metavar"],
            "required": declared.default is MISSING,
        }
        shared |= {} if declared.default in (MISSING, None) else {"default": declared.default}
        if "flags" not in about:
            self.params.append(click.Argument([name], nargs=-1 if several else 1, **shared))
            self._sections["Arguments"].append((about["metavar"], about["help"]))
            return
        shared |= {"is_flag": True} if kind is bool else {"multiple": several}
        shared["show_default"] = "[default:" not in about["help"]
        flags = about["flags"] or ["--" + name.replace("_", "-")]
        self.params.append(named := click.Option([*flags, name], help=about["help"], **shared))
        self._sections.setdefault("Options" if "common" in about else heading, []).append(named)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, entries in self._sections.items():
            entries = entries + [self.get_help_option(ctx)] * (heading == "Options")
            if rows := [x if isinstance(x, tuple) else x.get_help_record(ctx) for x in entries]:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> None:
        # Click gives a repeatable option as a tuple, which is empty if the option was not given.
        values = {k: (list(v) or None) if type(v) is tuple else v for k, v in ctx.params.items()}
        for key, group in self._groups.items():
            values[key] = group(**{one.name: values.pop(one.name) for one in fields(group)})
        FLAGS.clear()
        FLAGS.update((p.name or "", p.opts[0]) for p in self.params if isinstance(p, click.Option))
        ctx.params = values
        super().invoke(ctx)
