"""`fastncd filter --like` beside the plain loop over gzip.compress, on one thread.

    python benches/filter_like.py [CORPUS...]

The examples are 100 test texts of one class, and a tenth of the pool is kept. The loop takes the
same time for every row, so it gets a small pool, on which both must keep the same rows.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import plain_jobs
from inputs import load_dataset
from stream_memory import measure

EXAMPLES, LOOP_ROWS, POOL_ROWS = 100, 500, 50_000


def write(path, texts, count):
    rows = ({"id": n, "text": texts[n % len(texts)]} for n in range(count))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def race(name, folder):
    texts, labels, queries, answers = load_dataset(name)
    wanted = max(set(answers), key=answers.count)
    examples = [text for text, c in zip(queries, answers, strict=True) if c == wanted][:EXAMPLES]
    write(folder / "target.jsonl", examples, len(examples))

    def run(count, compressor):
        pool, output = folder / "pool.jsonl", folder / "kept.jsonl"
        write(pool, texts, count)
        options = "--like", folder / "target.jsonl", "-n", count // 10, "--compressor", compressor
        wall, _, peak = measure("-m", "fastncd", "filter", pool, "-o", output, *options, "-j1")
        return [json.loads(line)["id"] for line in output.read_text().splitlines()], wall, peak

    start = time.perf_counter()
    means = [sum(row) / len(row) for row in plain_jobs.distances(texts[:LOOP_ROWS], examples)]
    plain = LOOP_ROWS / (time.perf_counter() - start)
    nearest = sorted(range(LOOP_ROWS), key=means.__getitem__)[: LOOP_ROWS // 10]
    assert run(LOOP_ROWS, "gzip")[0] == sorted(nearest)
    base = labels.count(wanted) / len(labels)
    print(f"{name}: the loop does {plain:,.0f} rows/s; {base:.1%} of the pool is of the class")
    for count, compressor in (POOL_ROWS, "gzip"), (POOL_ROWS, "lz77"), (POOL_ROWS // 10, "lz77"):
        kept, wall, peak = run(count, compressor)
        share = sum(labels[n % len(labels)] == wanted for n in kept) / len(kept)
        print(
            f"  {compressor}, {count:,} rows: {count / wall:,.0f} rows/s, "
            f"{count / wall / plain:.0f}x the loop, {peak:.0f} MB, {share:.1%} of the class",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for corpus in sys.argv[1:] or ["banking77", "agnews", "reddit_posts"]:
            race(corpus, Path(folder))
