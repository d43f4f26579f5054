"""The default comparison of whole corpora, timed beside running each of its methods once.

    FASTNCD_DATA=... python benches/compare_corpora.py r8 ohsumed

It also prints the paper's upper bound at k=2 beside the fair score, and the leaked test rows.
"""

import os
import sys
import time
from pathlib import Path

from fastncd import compare, read_table
from fastncd.comparison import DEFAULT_METHODS
from fastncd.methods import make_method


def each_method_once(texts, labels, queries, _):
    for method in DEFAULT_METHODS:
        make_method(method).fit(texts, labels).predict(queries)


def timed(work, *arguments, **options):
    """The result, and the wall-clock and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments, **options)
    return result, (time.perf_counter() - wall, time.process_time() - cpu)


def main(names):
    for name in names:
        folder = Path(os.environ["FASTNCD_DATA"], name)
        train, test = (read_table(folder / f"{split}.csv.gz") for split in ("train", "test"))
        data = train.texts, train.labels, test.texts, test.labels
        _, separately = timed(each_method_once, *data)
        result, together = timed(compare, *data, upper_bound=True)
        print(f"{name}\n{result}\n")
        for clock, apart, joint in zip(("wall", "CPU"), separately, together, strict=True):
            print(f"{clock}: compare {joint:.1f} s, each once {apart:.1f} s: {joint / apart:.2f}x")
        curves = result["ncd"].k_curves
        fair = curves.accuracy["uniform"]["decrement"]
        two = curves.k.index(2)
        print(f"ncd, k=2: upper bound {curves.upper_bound[two]:.3f}, fair {fair[two]:.3f}")
        print(f"leaked test rows: {result.audit.leaked}\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["r8"])
