"""A model's lock. Many threads may predict at once, but a thread that fits excludes all others.

Nothing below the estimators locks anything, so every public method that touches the fitted state
is marked with `reads` or `writes`. Marked methods may call each other.
"""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Each model's lock, which a writer holds throughout and a reader only to enter, and the threads
# that are reading. They are kept outside the model, as a lock can be neither copied nor pickled.
_LOCKS: WeakKeyDictionary[object, tuple[Any, set[int]]] = WeakKeyDictionary()


def _lock_of(model: object) -> tuple[Any, set[int]]:
    return _LOCKS.get(model) or _LOCKS.setdefault(model, (threading.RLock(), set()))


def reads(method: _Function) -> _Function:
    """Mark a method that uses the model."""

    @functools.wraps(method)
    def run(model: object, *arguments: Any, **keywords: Any) -> Any:
        (entry, readers), thread = _lock_of(model), threading.get_ident()
        if thread in readers:
            return method(model, *arguments, **keywords)
        try:
            with entry:
                readers.add(thread)
            return method(model, *arguments, **keywords)
        finally:
            readers.discard(thread)

    return cast(_Function, run)


def writes(method: _Function) -> _Function:
    """Mark a method that changes the model."""

    @functools.wraps(method)
    def run(model: object, *arguments: Any, **keywords: Any) -> Any:
        entry, readers = _lock_of(model)
        if threading.get_ident() in readers:
            raise RuntimeError("a model cannot be changed from inside one of its own predictions")
        with entry:
            # The writer polls, because waking it would add microseconds to every prediction.
            while readers:
                time.sleep(0.001)
            return method(model, *arguments, **keywords)

    return cast(_Function, run)
