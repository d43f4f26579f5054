"""Checks of the simple arguments that many functions take."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection
from numbers import Integral
from typing import TYPE_CHECKING

from fastncd import _native

if TYPE_CHECKING:
    from numpy.random import RandomState

_MAX_THREADS = 1024


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def whole_number(
    name: str, value: object, least: int | None = None, most: int | None = None
) -> int:
    """Return `value` as an int within the bounds. Booleans and floats are refused."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least:,}, not {number:,}")
    if most is not None and number > most:
        raise ValueError(f"{name} must be at most {most:,}, not {number:,}")
    return number


def seed_from(random_state: int | RandomState | None) -> int:
    """A 32-bit seed. A model draws it once, at fit, so that its predictions repeat."""
    if isinstance(random_state, Integral):
        return whole_number("random_state", random_state, least=0) % 2**32

    from numpy.random import RandomState

    if not isinstance(random_state, RandomState | None):
        raise TypeError(f"random_state must be a whole number, not {random_state!r}")
    return int((random_state or RandomState()).randint(2**32, dtype="int64"))


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: -1 is every core, -2 all but one, and None is one."""
    count = 1 if n_jobs is None else whole_number("n_jobs", n_jobs)
    if count == 0:
        raise ValueError("n_jobs must be a number of threads, or -1 for every core; got 0")
    return min(count, _MAX_THREADS) if count > 0 else max(_cores(os.getpid()) + 1 + count, 1)


@functools.lru_cache(maxsize=1)
def _cores(_process: int) -> int:
    """The usable cores. The count is cached, because reading a container's quota is slow."""
    return _native.cores()
