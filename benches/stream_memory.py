"""Time and peak memory of `fastncd predict` as the input grows tenfold.

    python benches/stream_memory.py [ROWS]

The model is small and the rows are synthetic, so that what is measured is the streaming.
"""

import csv
import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from fastncd import NCDClassifier, save
from fastncd.sample import load_sample


def write_rows(path, texts, count):
    rows = [f"{number} {texts[number % len(texts)][:80]}" for number in range(count)]
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"text": rows}), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps({"text": row}) + "\n" for row in rows))
    else:
        with gzip.open(path, "wt", compresslevel=1, encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text"], *zip(rows)])


def measure(*arguments):
    """Wall seconds, CPU seconds and peak resident megabytes of Python with these arguments."""
    start, peak, cpu = time.perf_counter(), 0, 0
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            cpu = sum(process.cpu_times()[:2])
            time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, cpu, peak / 1e6


def main(most):
    texts, labels, queries, _ = load_sample()
    print(f"{'format':8}{'rows':>11}{'seconds':>9}{'CPU':>7}{'MB':>6}")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        save(NCDClassifier(3, compressor="lz77").fit(texts[:10], labels[:10]), model)
        for kind in ("csv.gz", "jsonl", "parquet"):
            source, output = Path(folder, f"in.{kind}"), Path(folder, f"out.{kind}")
            for count in (most // 100, most // 10, most):
                write_rows(source, queries, count)
                line = "predict", model, source, "--keep", "text", "-o", output
                wall, cpu, peak = measure("-m", "fastncd", *line)
                print(f"{kind:8}{count:11,}{wall:9.1f}{cpu:7.1f}{peak:6.0f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
