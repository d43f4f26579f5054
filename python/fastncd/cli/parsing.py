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

from fastncd.cli.flags import FLAGS


@dataclass(frozen=True)
class Argument:
    """A positional parameter. It is required unless it has a default. A list takes several."""

    metavar: str
    help: str


class Option:
    """A named parameter. Without `flags`, ``text_column`` is spelled ``--text-column``.

    A bool is a switch, a list may be repeated, and `min` is the least value of an int. The help
    lists a `common` option of a `FlagGroup` in its first section.
    """

    def __init__(
        self,
        *flags: str,
        help: str,
        metavar: str | None = None,
        min: int | None = None,
        common: bool = False,
    ) -> None:
        self.flags, self.help, self.metavar = flags, help, metavar
        self.min, self.common = min, common


@dataclass(frozen=True)
class FlagGroup:
    """Options that a command takes together. None stands for an option that was not given.

    The first line of a subclass's docstring heads its section of the help.
    """

    def given(self) -> dict[str, Any]:
        """The options that the user set; the library's defaults stand for the rest."""
        return {name: value for name, value in vars(self).items() if value is not None}


class _Command(click.Command):
    """A command whose help lists its arguments, its common options, and then each group."""

    #: Each parameter's mark and the heading of its group, by the parameter's name.
    marks: dict[str | None, tuple[Argument | Option, str]]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[Any]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            mark, heading = self.marks.get(parameter.name, (None, "Options"))
            if isinstance(mark, Argument):
                sections["Arguments"].append((mark.metavar, mark.help))
            else:
                heading = "Options" if mark and mark.common else heading
                sections.setdefault(heading, []).append(parameter.get_help_record(ctx))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def make_command(name: str, function: Callable[..., None]) -> click.Command:
    """The command that parses the parameters of `function` and calls it."""
    declared = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in declared if is_dataclass(p.annotation)}
    headings = [(p, "Options") for p in declared if p.name not in groups]
    for group in groups.values():
        title = group.__doc__.splitlines()[0].rstrip(".")
        heading = title if issubclass(group, FlagGroup) else "Options"
        headings += [(p, heading) for p in inspect.signature(group).parameters.values()]

    def run(**parsed: Any) -> None:
        # Click gives a repeatable option as a tuple, which is empty if the option was not given.
        values = {k: (list(v) or None) if type(v) is tuple else v for k, v in parsed.items()}
        for key, group in groups.items():
            values[key] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        FLAGS.clear()
        FLAGS.update((p.name or "", p.opts[0]) for p in params if isinstance(p, click.Option))
        function(**values)

    params = [_parameter(parameter) for parameter, _ in headings]
    command = _Command(name, callback=run, params=params, help=function.__doc__)
    command.marks = {p.name: (get_args(p.annotation)[1], heading) for p, heading in headings}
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
    several = get_origin(kind) is list
    [kind] = get_args(kind) if several else [kind]
    if isinstance(mark, Argument):
        return click.Argument([parameter.name], type=kind, nargs=-1 if several else 1, **common)

    if kind is bool:
        common["is_flag"] = True
    elif several:
        common |= {"multiple": True, "type": kind}
    else:
        common["type"] = kind if mark.min is None else click.IntRange(min=mark.min)
        common["show_default"] = "[default:" not in mark.help
    flags = mark.flags or ["--" + parameter.name.replace("_", "-")]
    return click.Option([*flags, parameter.name], help=mark.help, **common)
