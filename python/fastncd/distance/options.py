"""The options that define a distance and a search, as one object."""

import functools
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from fastncd import _native
from fastncd._base.arguments import check_choice, whole_number
from fastncd._base.texts import Text, text_bytes
from fastncd._native import COMPRESSORS, ENGINES, INDEXABLE, METRICS, ORDERS

Compressor = str | Callable[[bytes], float]

SEARCHES = ("exact", "index")


class DistanceOptions(NamedTuple):
    """The options of `fastncd.cdist`, plus `search` and `candidates` of the neighbour models."""

    compressor: Compressor = "auto"
    level: int | None = None
    metric: str = "ncd"
    separator: Text = " "
    order: str = "query-first"
    engine: str = "auto"
    search: str = "exact"
    candidates: int | None = None

    @classmethod
    def of(cls, estimator: object) -> "DistanceOptions":
        """The options that an estimator holds as attributes."""
        return cls(*_attributes(estimator))

    def measure(self) -> _native.Measure:
        """Check the options, and return the extension's object that measures by them."""
        # The checks take a good part of the time of one short pair, so their result is cached.
        if _CACHEABLE.issuperset(map(type, self)):
            return _cached_measure(self)
        return _measure(self)


def _measure(options: DistanceOptions) -> _native.Measure:
    compressor, level, metric, separator, order, engine, search, candidates = options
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
    check_choice("search", search, SEARCHES)
    if search == "index" and compressor not in INDEXABLE:
        raise ValueError(
            f"search='index' works with {', '.join(INDEXABLE)}, not compressor={compressor!r}"
        )
    if candidates is not None:
        whole_number("candidates", candidates, least=1)
    return _native.Measure(
        compressor, level, metric, text_bytes(separator, "separator"), order, engine
    )


_attributes = attrgetter(*DistanceOptions._fields)
_CACHEABLE = frozenset({str, bytes, int, type(None)})
_cached_measure = functools.lru_cache(maxsize=32)(_measure)
