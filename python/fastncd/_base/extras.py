"""Importing the packages that only some features need."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say how to install the extra that holds it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the '{extra}' extra. In the fastncd checkout, run: "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from error
