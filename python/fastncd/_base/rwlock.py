"""Letting many threads predict with one model, while one that adds texts has it alone."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

_Method = TypeVar("_Method", bound=Callable[..., Any])


class _Turns:
    """A readers-writer lock. A waiting writer holds the gate, so readers cannot starve it."""

    def __init__(self) -> None:
        self._gate, self._changed, self._readers = threading.Lock(), threading.Condition(), 0

    @contextmanager
    def read(self) -> Iterator[None]:
        with self._gate, self._changed:
            self._readers += 1
        try:
            yield
        finally:
            with self._changed:
                self._readers -= 1
                self._changed.notify()

    @contextmanager
    def write(self) -> Iterator[None]:
        with self._gate:
            with self._changed:
                self._changed.wait_for(lambda: not self._readers)
            yield


# Kept outside the models, which must stay fit to copy and to pickle.
_TURNS: WeakKeyDictionary[object, _Turns] = WeakKeyDictionary()


def _in_turn(turn: Callable[[_Turns], AbstractContextManager[None]], method: _Method) -> _Method:
    @functools.wraps(method)
    def run(model: object, *arguments: Any, **keywords: Any) -> Any:
        with turn(_TURNS.get(model) or _TURNS.setdefault(model, _Turns())):
            return method(model, *arguments, **keywords)

    return cast(_Method, run)


def reads(method: _Method) -> _Method:
    """Mark a method that uses the model. It must call no other marked method."""
    return _in_turn(_Turns.read, method)


def writes(method: _Method) -> _Method:
    """Mark a method that changes the model. It must call no other marked method."""
    return _in_turn(_Turns.write, method)
