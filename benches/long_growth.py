"""Time and memory as long texts grow tenfold: python benches/long_growth.py

Each case runs in a process of its own, which reads its memory from Linux's /proc.
"""

import multiprocessing
import re
import time
from pathlib import Path

from inputs import documents

from fastncd import NearestNeighbors

QUERIES = 2
# (references, bytes of each text)
CASES = [(20, 60_000), (200, 60_000), (20, 600_000), (2, 500_000), (2, 5_000_000)]


def memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(texts):
    queries, references = texts[:QUERIES], texts[QUERIES:]
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start, size = memory("VmRSS"), time.process_time(), sum(map(len, references))
    model = NearestNeighbors(1, n_jobs=1).fit(references)
    kept, fitted = memory("VmRSS") - before, time.process_time()
    model.kneighbors(queries)
    pair_ns = 1e9 * (time.process_time() - fitted) / (QUERIES * size)
    return 1e9 * (fitted - start) / size, pair_ns, kept / size, (memory("VmHWM") - before) / size


def main():
    print("For each byte of the references:   fit, ns  a query, ns  bytes kept  bytes at peak")
    for count, size in CASES:
        texts = [text.encode() for text in documents(QUERIES + count, size)]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            figures = pool.apply(measure, (texts,))
        print(f"{count:>4} texts of {size:>9,} bytes", *(f"{it:>12.1f}" for it in figures))


if __name__ == "__main__":
    main()
