"""The command-line spelling of Python arguments.

The library's messages name Python arguments in backticks, and know nothing of flags.
"""

import re

_SPELLINGS = {
    "n_neighbors": "-k",
    "n_jobs": "--jobs",
    "random_state": "--seed",
    "header=False": "--no-header",
}
_QUOTED_ARGUMENT = re.compile(r"`(\w+)(?:=([^`]+))?`")

#: The Python name of every option of the command that is running.
OPTION_NAMES: set[str] = set()


def flag_of(parameter: str) -> str:
    """How to give an estimator's parameter on the command line."""
    if parameter not in OPTION_NAMES:
        return f"--param {parameter}"
    return _SPELLINGS.get(parameter, "--" + parameter.replace("_", "-"))


def as_flags(message: str) -> str:
    """`message` with each argument that has a flag spelled as that flag.

    >>> as_flags("pass `header=False`")
    'pass --no-header'
    """

    def spelled(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in OPTION_NAMES:
            return _SPELLINGS.get(match[0].strip("`"), match[0])
        if value in (None, "True"):
            return flag_of(name)
        return flag_of(name) + " " + value.strip("'\"")

    return _QUOTED_ARGUMENT.sub(spelled, message)
