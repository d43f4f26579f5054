"""Time and peak memory of each job at a usual size and at ten times that size, on one thread.

    python benches/growth.py [JOB...]

It needs the corpora reddit_million and library_titles. The time should grow about tenfold, and the
memory of a job that streams not at all.
"""

import os
import sys
import tempfile
from pathlib import Path

import file_formats
from commands import command, write_rows
from inputs import load_dataset
from stream_memory import measure

ADAPTER = "from fastncd.compat import fasttext; fasttext.train_supervised('{}', thread=1)"
#: Each job's input, its usual rows, and its arguments.
JOBS = {
    "labels": ("tags.csv", 10_000, "fit {} -o out.ncd --label-separator=|"),
    "class": ("records.jsonl", 100_000, "filter {} -o out.jsonl --model model.ncd --class {label}"),
    "like": ("records.jsonl", 50_000, "filter {} -o out.jsonl --like target.csv -n 1000"),
    "unique": ("records.jsonl", 100_000, "filter {} -o out.jsonl --unique"),
    "similar": ("records.jsonl", 100_000, "filter {} -o out.jsonl --unique --similarity 0.8"),
    "group": ("records.jsonl", 10_000, "group {} -o out.csv"),
    "adapter": ("fasttext.txt", 10_000, None),
}
for name in "shards", "table.arrow", "nested.json", "inbox.mbox", "documents":
    options = file_formats.options(Path(name)).items()
    flags = "".join(f" --{key.replace('_', '-')}={value}" for key, value in options)
    rows = 100_000 if name in ("shards", "table.arrow") else 10_000
    JOBS[name] = name, rows, "predict model.ncd {} -o out.csv" + flags


def main(jobs):
    texts, labels, *_ = load_dataset("reddit_million")
    texts = [" ".join(text.split()) for text in texts]
    write_rows("target.csv", texts, labels, 100)
    write_rows("train.csv", texts, labels, 10_000)
    command("fit", "train.csv", "-o", "model.ncd")()
    print(f"{'':14}{'rows':>10}{'seconds':>9}{'MB':>6}{'10x: seconds':>14}{'MB':>6}")
    for job in jobs:
        name, usual, line = JOBS[job]
        row = f"{job:14}{usual:10,}"
        for count, width in (usual, 9), (10 * usual, 14):
            (path := Path(str(count), name)).parent.mkdir(exist_ok=True)
            if name == "tags.csv":
                write_rows(path, *load_dataset("library_titles")[:2], count)
            elif not path.exists():
                file_formats.write(path, texts[:count], labels[:count])
            ours = line and ["-m", "fastncd", *line.format(path, label=labels[0]).split(), "-j1"]
            _, seconds, peak = measure(*ours or ["-c", ADAPTER.format(path.as_posix())])
            row += f"{seconds:{width}.1f}{peak:6.0f}"
        print(row, flush=True)


if __name__ == "__main__":
    os.environ["FASTNCD_DATA"] = os.path.abspath(os.environ["FASTNCD_DATA"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1:] or JOBS)
