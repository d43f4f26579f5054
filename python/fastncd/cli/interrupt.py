"""Answering Ctrl-C at once during work that does not check for it.

Python handles a signal only between bytecodes, and one fit of a linear model is a single call that
can take many minutes. So the work runs on a second thread, while the main thread waits for it.
"""

import atexit
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

_Result = TypeVar("_Result")

# On Windows, a wait without a timeout cannot be interrupted.
_WAIT_SECONDS = 0.25
_INTERRUPTED_STATUS = 130


def run_interruptibly(work: Callable[[Callable[[], None]], _Result]) -> _Result:
    """Return ``work(stop_if_interrupted)``. The work should call that function when it can."""
    outcome: Future[_Result] = Future()
    interrupted = threading.Event()

    def stop_if_interrupted() -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt

    def run() -> None:
        try:
            outcome.set_result(work(stop_if_interrupted))
        except BaseException as error:
            outcome.set_exception(error)

    def leave_without_waiting() -> None:
        # Shutting the interpreter down under a thread that is in native code can crash it.
        if not outcome.done():
            os._exit(_INTERRUPTED_STATUS)

    try:
        threading.Thread(target=run, daemon=True).start()
        while not outcome.done():
            wait([outcome], _WAIT_SECONDS)
    except KeyboardInterrupt:
        interrupted.set()
        atexit.register(leave_without_waiting)
        raise
    return outcome.result()
