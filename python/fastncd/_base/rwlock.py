"""A model's lock. Many threads may predict at once, but a thread that fits excludes all others.

Nothing below the estimators locks anything, so every public method that touches the fitted state
is marked with `reads` or `writes`. Marked methods may call each other.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _ReadWriteLock:
    """A re-entrant readers-writer lock. A waiting writer keeps new readers out."""

    def __init__(self) -> None:
        self._entry, self._reader_left = threading.RLock(), threading.Condition()
        self._readers: set[int] = set()

    @contextmanager
    def read(self) -> Iterator[None]:
        thread = threading.get_ident()
        if thread in self._readers:
            yield
            return
        try:
            with self._entry:
                self._readers.add(thread)
            yield
        finally:
            with self._reader_left:
                self._readers.discard(thread)
                self._reader_left.notify()

    @contextmanager
    def write(self) -> Iterator[None]:
        if threading.get_ident() in self._readers:
            raise RuntimeError("a model cannot be changed from inside one of its own predictions")
        with self._entry:
            with self._reader_left:
                self._reader_left.wait_for(lambda: not self._readers)
            yield


# The locks are kept outside the models, because a lock can be neither copied nor pickled.
_LOCKS: WeakKeyDictionary[object, _ReadWriteLock] = WeakKeyDictionary()


def _locked(
    acquire: Callable[[_ReadWriteLock], AbstractContextManager[None]], method: _Function
) -> _Function:
    @functools.wraps(method)
    def run(model: object, *arguments: Any, **keywords: Any) -> Any:
        with acquire(_LOCKS.get(model) or _LOCKS.setdefault(model, _ReadWriteLock())):
            return method(model, *arguments, **keywords)

    return cast(_Function, run)


def reads(method: _Function) -> _Function:
    """Mark a method that uses the model."""
    return _locked(_ReadWriteLock.read, method)


def writes(method: _Function) -> _Function:
    """Mark a method that changes the model."""
    return _locked(_ReadWriteLock.write, method)
