"""The options that define a distance, and their checks."""

import functools
import os
from collections.abc import Callable
from numbers import Integral

from fastncd import _native
from fastncd._base.texts import Text, text_bytes

Compressor = str | Callable[[bytes], float]

COMPRESSORS = ("auto", "gzip", "zlib", "deflate", "lz77", "zstd", "lz4", "bz2", "lzma")
METRICS = ("ncd", "cdm", "clm")
ORDERS = ("query-first", "reference-first", "symmetric")
ENGINES = ("auto", "flate2", "avx512", "avx2", "sse4.2", "portable")
SEARCHES = ("exact", "index")

_DEFLATE_FAMILY = ("auto", "gzip", "zlib", "deflate")
INDEXABLE = (*_DEFLATE_FAMILY, "lz77")


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{option} must be one of {', '.join(choices)}; got {value!r}")


def whole_number(option: str, value: object, least: int | None = None) -> int:
    """Return `value` as an int. Booleans and floats are refused."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{option} must be a whole number, not {value!r}")
    number = int(value)
    if least is not None and number < least:
        raise ValueError(f"{option} must be at least {least}, not {number}")
    return number


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: -1 is every core, -2 all but one, and None is one."""
    count = 1 if n_jobs is None else whole_number("n_jobs", n_jobs)
    if count == 0:
        raise ValueError("n_jobs must be a number of threads, or -1 for every core; got 0")
    return min(count, 1024) if count > 0 else max(_cores(os.getpid()) + 1 + count, 1)


@functools.lru_cache(maxsize=1)
def _cores(_process: int) -> int:
    """Asked once a process: the answer takes several file reads under a container's quota."""
    return _native.cores()


def measure(
    compressor: Compressor, level: int | None, metric: str, separator: Text, order: str, engine: str
) -> _native.Measure:
    """Check the options and hand them to the extension."""
    options = compressor, level, metric, separator, order, engine
    # The checks cost a good part of one short pair, so the usual plain values are remembered.
    if _PLAIN_TYPES.issuperset(map(type, options)):
        return _remembered(*options)
    return _checked(*options)


def _checked(
    compressor: Compressor, level: int | None, metric: str, separator: Text, order: str, engine: str
) -> _native.Measure:
    if not callable(compressor):
        check_choice("compressor", compressor, COMPRESSORS)
    elif level is not None:
        raise ValueError("level does not apply to a callable compressor")
    if level is not None:
        level = whole_number("level", level)
        if abs(level) > 100:
            raise ValueError(f"level {level} is beyond every compressor's range")
    check_choice("metric", metric, METRICS)
    check_choice("order", order, ORDERS)
    check_choice("engine", engine, ENGINES)
    if engine == "flate2" and compressor not in _DEFLATE_FAMILY:
        raise ValueError(f"engine='flate2' computes DEFLATE only, not compressor={compressor!r}")
    return _native.Measure(
        compressor, level, metric, text_bytes(separator, "separator"), order, engine
    )


_PLAIN_TYPES = frozenset({str, bytes, int, type(None)})
_remembered = functools.lru_cache(maxsize=32)(_checked)
