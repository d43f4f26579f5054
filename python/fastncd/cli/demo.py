"""``fastncd demo``: the bundled sample, classified and timed."""

import gzip
import textwrap
from collections.abc import Callable
from time import perf_counter
from typing import Any

from fastncd.cli.terminal import say

_PREDICTIONS_SHOWN = 8
# A timing is the best of the runs that fit in this many seconds, so a slow first run is ignored.
_TIMING_SECONDS = 0.5


def command() -> None:
    """Classify a bundled sample, and time it beside plain Python."""
    from fastncd.sample import DESCRIPTION, load_sample

    texts, labels, queries, truth = load_sample()
    say(
        f"Classifying {DESCRIPTION}:\n{len(texts)} training texts and {len(queries)} test texts "
        f"about {', '.join(sorted(set(labels)))}.\n"
    )
    _show_predictions(texts, labels, queries, truth)
    _show_speed(texts, queries)
    say("\nNext: `fastncd compare YOUR_FILE.csv` shows which method wins on your own data.")


def _show_predictions(
    texts: list[str], labels: list[str], queries: list[str], truth: list[str]
) -> None:
    from fastncd.methods import make_method
    from fastncd.neighbors.classifier import NCDClassifier

    model = NCDClassifier().fit(texts, labels)
    predictions = model.predict(queries)
    say(f"  {'prediction':<10}  {'label':<10}  text")
    for row in range(_PREDICTIONS_SHOWN):
        start = textwrap.shorten(queries[row], 54, placeholder=" ...")
        say(f"  {predictions[row]:<10}  {truth[row]:<10}  {start}")

    def accuracy(predicted: Any) -> str:
        right = int((predicted == truth).sum())
        return f"{right / len(truth):.3f} ({right} of {len(truth)})"

    exact = f"exact gzip NCD, {model.n_neighbors_} neighbours"
    say(f"\nAccuracy:\n  {accuracy(predictions)}  --method ncd: {exact}")
    for name, remark in ("lz77", ""), ("mixture", ", the default"):
        predicted = make_method(name).fit(texts, labels).predict(queries)
        say(f"  {accuracy(predicted)}  --method {name}{remark}")


def _show_speed(texts: list[str], queries: list[str]) -> None:
    import numpy as np

    from fastncd._base.arguments import thread_count
    from fastncd.distance.pairwise import cdist

    pairs = len(texts) * len(queries)
    say(f"\nSpeed, on the {pairs:,} gzip distances between test and training texts:")

    def show(name: str, threads: int, seconds: float) -> None:
        where = f"{threads} thread{'s' * (threads > 1)}"
        say(f"  {name:<11}  {where:>10}  {pairs / seconds:>10,.0f} pairs/s  {slow / seconds:5.1f}x")

    expected, slow = _timed(python_loop, queries, texts)
    show("Python loop", 1, slow)
    differing = 0
    for threads in sorted({1, thread_count(-1)}):
        distances, seconds = _timed(cdist, queries, texts, n_jobs=threads)
        show("fastncd", threads, seconds)
        differing = max(differing, int(np.count_nonzero(distances != expected)))

    if not differing:
        say(f"All {pairs:,} distances equal the Python loop's, bit for bit.")
    elif _python_has_zlib_ng():
        say(
            f"{differing:,} distances differ from the Python loop's: this Python compresses with "
            "zlib-ng, and fastncd gives the numbers of stock zlib."
        )
    else:
        raise ValueError(
            f"{differing:,} of {pairs:,} distances differ from the Python loop's. Unless this "
            "Python uses a modified zlib, that is a fault in fastncd: please report it"
        )


def python_loop(queries: list[str], references: list[str]) -> list[list[float]]:
    """The distances as plain Python computes them, with each text's own length cached."""
    others = [(data, len(gzip.compress(data))) for data in map(str.encode, references)]
    rows = []
    for query in map(str.encode, queries):
        own = len(gzip.compress(query))
        rows.append(
            [
                (len(gzip.compress(query + b" " + other)) - min(own, size)) / max(own, size)
                for other, size in others
            ]
        )
    return rows


def _timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    times: list[float] = []
    while sum(times) < _TIMING_SECONDS:
        start = perf_counter()
        result = work(*arguments, **options)
        times.append(perf_counter() - start)
    return result, min(times)


def _python_has_zlib_ng() -> bool:
    import zlib

    return "zlib-ng" in zlib.ZLIB_RUNTIME_VERSION or hasattr(zlib, "ZLIBNG_VERSION")
