"""Running jobs on a Dask cluster."""

import pickle
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from fastncd._base.extras import require
from fastncd.batch.predictor import Predictor
from fastncd.batch.task import Columns, Runner
from fastncd.io.tables import joined_text

__all__ = ["connect", "predict_dataframe"]

_CONNECT_SECONDS = 15
_POLL_SECONDS, _PAUSED_POLLS = 3.0, 5
# Dask spreads tasks that share an input over all workers only when it has over two for each thread.
_TASKS_A_THREAD = 4
_DTYPES = {"text": "string", "int": "Int64", "bool": "boolean", "float": "float64"}


class _Packed:
    """A pickled function, with its model. A worker unpacks it once; the scheduler never does.

    Unpacking prepares every training text. The pickle goes only over the cluster's own
    connections, as all of Dask's work does.
    """

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._lock = threading.Lock()
        self._function: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Packed, (self._packed,)

    def __sizeof__(self) -> int:
        return len(self._packed)

    def unpack(self) -> Any:
        with self._lock:
            if self._function is None:
                self._function = pickle.loads(self._packed)
            return self._function


def _as_task(function: Callable[[Any], Any]) -> Any:
    """The function as a Dask task, which unlike scattered data survives a worker's death."""
    dask = require("dask", "dask", "Running on a cluster")
    return dask.delayed(_Packed)(
        pickle.dumps(function), dask_key_name=f"fastncd-model-{uuid.uuid4().hex}"
    )


def _call(packed: _Packed, item: bytes) -> Any:
    return packed.unpack()(pickle.loads(item))


@contextmanager
def connect(address: str) -> Iterator[tuple[Runner, int]]:
    """Yield a function that works as `map` does on that scheduler, and its number of threads."""
    distributed = require("distributed", "dask", "Running on a cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
    with client:
        yield partial(_run, client), sum(client.nthreads().values())


def _run(client: Any, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    with warnings.catch_warnings():
        # Dask's advice is to scatter, and scattered data is lost with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        packed = client.compute(_as_task(function))
    name, running = f"fastncd-batch-{uuid.uuid4().hex}", deque[Any]()

    def oldest() -> Any:
        try:
            return _result(client, running.popleft())
        except (OSError, CancelledError) as error:
            raise ConnectionError("the connection to the Dask scheduler was lost") from error

    max_running = 0
    # Dask would search a list of texts, item by item, for tasks and their keys.
    for number, item in enumerate(map(pickle.dumps, items)):
        running.append(client.submit(_call, packed, item, key=(name, number), priority=-number))
        if len(running) >= max_running:
            # Workers may join or leave during the run, so they are counted again.
            max_running = _TASKS_A_THREAD * max(sum(client.nthreads().values()), 1)
        while len(running) >= max_running:
            yield oldest()
    while running:
        yield oldest()


def _result(client: Any, future: Any) -> Any:
    """Wait for a task, unless the workers lack the memory ever to finish it."""
    from distributed import KilledWorker, TimeoutError

    paused_polls = 0
    while paused_polls < _PAUSED_POLLS:
        try:
            return future.result(_POLL_SECONDS)
        except KilledWorker as error:
            raise _short_of_memory("died several times", [error.last_worker.memory_limit]) from None
        except TimeoutError:
            # Dask pauses a worker that is near its memory limit, and then waits without end.
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
            paused_polls = paused_polls + 1 if workers and all(map(_is_stuck, workers)) else 0
    raise _short_of_memory("are all paused", [worker["memory_limit"] for worker in workers])


def _is_stuck(worker: dict[str, Any]) -> bool:
    executing = worker["metrics"].get("task_counts", {}).get("executing")
    return worker["status"] == "paused" and not executing


def _short_of_memory(symptom: str, limits: list[int | None]) -> MemoryError:
    limit = max(filter(None, limits), default=0)
    return MemoryError(
        f"The Dask workers {symptom}"
        + f", with a limit of {limit / 1e9:,.2f} GB each" * bool(limit)
        + ". A worker with one thread gets one core's share of the memory unless it is told "
        "otherwise: start it with --memory-limit 0.9"
    )


def predict_dataframe(
    model: Any, frame: Any, text_column: str | Sequence[str] = "text", *, neighbors: bool = False
) -> Any:
    """Add predictions to a Dask DataFrame, lazily. The model goes to each worker once.

    Parameters
    ----------
    model : classifier
        Fitted, or loaded with `fastncd.load`. Its ``n_jobs`` is the threads of each task.
    frame : dask.dataframe.DataFrame
    text_column : str or list of str
        Several columns are joined by a space.
    neighbors : bool
        Also add ``neighbor_rows``, counted from 1, and ``neighbor_distances``.

    Returns
    -------
    dask.dataframe.DataFrame
        `frame` with the columns ``prediction`` and ``confidence``, which are missing where a row
        has no text. With several labels a text, both hold lists.
    """
    predictor = Predictor(model, neighbors)
    columns = [text_column] if isinstance(text_column, str) else list(text_column)
    if absent := [name for name in columns if name not in frame.columns]:
        raise ValueError(f"there is no column {absent[0]!r}; the columns are {list(frame.columns)}")
    if taken := [name for name in predictor.schema if name in frame.columns]:
        raise ValueError(f"the frame already has a column {taken[0]!r}: rename or drop it")
    meta = _with_columns(frame._meta, predictor, [[] for _ in predictor.schema])
    return frame.map_partitions(_predict_partition, _as_task(predictor), columns, meta=meta)


def _predict_partition(partition: Any, packed: _Packed, columns: list[str]) -> Any:
    predictor = packed.unpack()
    cells = partition[columns].astype(object)
    rows = cells.where(cells.notna(), None).itertuples(index=False)
    texts, size = list(map(joined_text, rows)), predictor.max_rows
    results: Columns = [[] for _ in predictor.schema]
    for start in range(0, len(texts), size):
        for result, values in zip(results, predictor(texts[start : start + size]), strict=True):
            result.extend(values)
    return _with_columns(partition, predictor, results)


def _with_columns(partition: Any, predictor: Predictor, columns: Columns) -> Any:
    import pandas as pd

    added = {
        name: pd.Series(values, partition.index, _DTYPES.get(kind, object))
        for (name, kind), values in zip(predictor.schema.items(), columns, strict=True)
    }
    return partition.assign(**added)
