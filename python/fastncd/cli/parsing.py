"""Building a Click command from the annotated parameters of a function.

A parameter is annotated with its type and an `Option` or an `Argument`. One that is annotated with
a dataclass stands for all the fields of that class, which is how commands share groups of options.
Typer reads such signatures too, but it takes longer to import than a small prediction does in all.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import click

from fastncd.cli.flags import OPTION_NAMES


@dataclass(frozen=True)
class Argument:
    """A positional parameter. It is required unless it has a default."""

    metavar: str
    help: str


class Option:
    """A named parameter. Without `flags`, ``text_column`` is spelled ``--text-column``.

    A bool is a switch, a list may be repeated, and `min` is the least value of an int.
    """

    def __init__(
        self, *flags: str, help: str, metavar: str | None = None, min: int | None = None
    ) -> None:
        self.flags, self.help, self.metavar, self.min = flags, help, metavar, min


@dataclass(frozen=True)
class FlagGroup:
    """Options that a command takes together. None stands for an option that was not given."""

    def given(self) -> dict[str, Any]:
        """The options that the user set; the library's defaults stand for the rest."""
        return {name: value for name, value in vars(self).items() if value is not None}


class _Command(click.Command):
    """A command whose help describes its arguments as well as its options."""

    arguments: list[Argument]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.arguments:
            with formatter.section("Arguments"):
                formatter.write_dl([(item.metavar, item.help) for item in self.arguments])
        super().format_options(ctx, formatter)


def make_command(name: str, function: Callable[..., None]) -> click.Command:
    """The command that parses the parameters of `function` and calls it."""
    declared = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in declared if is_dataclass(p.annotation)}
    parameters = [p for p in declared if p.name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    def run(**parsed: Any) -> None:
        # Click gives a repeatable option as a tuple, which is empty if the option was not given.
        values = {k: (list(v) or None) if type(v) is tuple else v for k, v in parsed.items()}
        for key, group in groups.items():
            values[key] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        OPTION_NAMES.clear()
        OPTION_NAMES.update(p.name or "" for p in command.params if isinstance(p, click.Option))
        function(**values)

    command = _Command(
        name, callback=run, params=list(map(_parameter, parameters)), help=function.__doc__
    )
    marks = (get_args(parameter.annotation)[1] for parameter in parameters)
    command.arguments = [mark for mark in marks if isinstance(mark, Argument)]
    return command


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, mark = get_args(parameter.annotation)
    if isinstance(kind, UnionType):
        [kind] = set(get_args(kind)) - {NoneType}
    common: dict[str, Any] = {
        "metavar": mark.metavar,
        "required": parameter.default is parameter.empty,
    }
    if parameter.default not in (parameter.empty, None):
        common["default"] = parameter.default
    if isinstance(mark, Argument):
        return click.Argument([parameter.name], type=kind, **common)

    if kind is bool:
        common["is_flag"] = True
    elif get_origin(kind) is list:
        common |= {"multiple": True, "type": get_args(kind)[0]}
    else:
        common["type"] = kind if mark.min is None else click.IntRange(min=mark.min)
        common["show_default"] = "[default:" not in mark.help
    flags = mark.flags or ["--" + parameter.name.replace("_", "-")]
    return click.Option([*flags, parameter.name], help=mark.help, **common)
