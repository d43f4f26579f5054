"""The command-line spelling of Python arguments.

The library's messages name Python arguments in backticks, and know nothing of flags.
"""

import re

_SPELLINGS = {"header=False": "--no-header"}
_QUOTED_ARGUMENT = re.compile(r"`(\w+)(?:=([^`]+))?`")

#: The flag of each option of the command that is running, by the option's Python name.
FLAGS: dict[str, str] = {}


def flag_of(parameter: str) -> str:
    """How to give an estimator's parameter on the command line."""
    return FLAGS.get(parameter, f"--param {parameter}")


def as_flags(message: str) -> str:
    """`message` with each argument that has a flag spelled as that flag.

    >>> as_flags("pass `header=False`")
    'pass --no-header'
    """

    def spelled(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in FLAGS:
            return _SPELLINGS.get(match[0].strip("`"), match[0])
        if value in (None, "True"):
            return flag_of(name)
        # Double quotes work in cmd.exe too.
        value = value.strip("'\"")
        return f"{flag_of(name)} " + (value if re.fullmatch(r"[\w.-]+", value) else f'"{value}"')

    return _QUOTED_ARGUMENT.sub(spelled, message)
