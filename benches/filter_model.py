"""`fastncd filter --model` beside the usual script of gzip, json and fastText.

    python benches/filter_model.py [--megabytes 1000] [--corpus reddit_posts] [--train-rows N]

The input is shards of .jsonl.gz of that size on disk, which repeat the corpus. Both sides are timed
from start to exit and write plain JSON Lines. There are two jobs: keeping one of the corpus's own
classes, and keeping one of two, where half of the classes are merged into each. It needs fastText,
as against_fasttext.py does. The script gives fastText a thousand texts a call, with no tokenizer.
"""

import argparse
import gzip
import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path

import fasttext

SHARD_ROWS = 50_000


def one_line(text):
    return text.lower().replace("\n", " ")


def usual_script(model_file, folder, output, label):
    model = fasttext.load_model(model_file)
    with open(output, "w", encoding="utf-8") as kept:
        for shard in sorted(Path(folder).iterdir()):
            with gzip.open(shard, "rt", encoding="utf-8") as file:
                while lines := list(itertools.islice(file, 1000)):
                    texts = [one_line(json.loads(line)["text"]) for line in lines]
                    found = zip(lines, model.predict(texts, threshold=0.5)[0], strict=True)
                    kept.writelines(line for line, top in found if f"__label__{label}" in top)


def write_shards(folder, texts, megabytes):
    """Returns the number of rows. One shard is compressed, and the others are copies of it."""
    folder.mkdir()
    first, rows = folder / "part-0.jsonl.gz", 0
    with gzip.open(first, "wt", 6, "utf-8") as file:
        for text in itertools.islice(itertools.cycle(texts), min(SHARD_ROWS, 2000 * megabytes)):
            record = {"id": rows, "url": f"https://example.org/{rows}", "text": text}
            print(json.dumps(record), file=file)
            rows += 1
    count = max(round(megabytes * 1e6 / first.stat().st_size), 1)
    for number in range(1, count):
        shutil.copy(first, folder / f"part-{number}.jsonl.gz")
    return rows * count


def train(folder, texts, labels):
    import fastncd

    fastncd.save(fastncd.MixtureClassifier().fit(texts, labels), folder / "model.ncd")
    lines = (f"__label__{c} {one_line(text)}\n" for c, text in zip(labels, texts, strict=True))
    (folder / "train.txt").write_text("".join(lines), "utf-8")
    model = fasttext.train_supervised(
        str(folder / "train.txt"), wordNgrams=2, dim=50, lr=1, epoch=5, verbose=0
    )
    model.save_model(str(folder / "model.bin"))


def race(folder, label, rows, few_rows):
    from stream_memory import measure

    output, shards = folder / "kept.jsonl", folder / "shards"
    options = "--model", folder / "model.ncd", "--class", label, "--min-confidence", 0.5
    ours = "-m", "fastncd", "filter", "-o", output, *options
    lines = {
        "script": (rows, __file__, "script", folder / "model.bin", shards, output, label),
        "filter -j1": (rows, *ours, shards, "-j1"),
        "filter -j2": (rows, *ours, shards, "-j2"),
        "-j2, a tenth": (few_rows, *ours, folder / "tenth", "-j2"),
    }
    print(f"{'':14}{'rows/s':>9}{'x above':>9}{'seconds':>9}{'CPU':>7}{'MB':>6}{'kept':>11}")
    above = None
    for name, (count, *line) in lines.items():
        wall, cpu, peak = measure(*line)
        with output.open("rb") as file:
            kept = sum(1 for _ in file)
        rate = count / wall
        figures = f"{rate:9,.0f}{rate / (above or rate):9.2f}{wall:9.1f}{cpu:7.1f}{peak:6.0f}"
        print(f"{name:14}{figures}{kept:11,}", flush=True)
        above = rate


def main():
    from inputs import load_dataset

    parser = argparse.ArgumentParser()
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--corpus", default="reddit_posts")
    parser.add_argument("--train-rows", type=int)
    parser.add_argument("--job", choices=["own", "two"], help="only one of the two jobs")
    options = parser.parse_args()
    data = load_dataset(options.corpus)
    texts, labels = data.train_texts[: options.train_rows], data.train_labels[: options.train_rows]
    codes = {label: code for code, label in enumerate(sorted(set(labels)))}
    jobs = {"own": [codes[c] for c in labels], "two": [codes[c] % 2 for c in labels]}
    with tempfile.TemporaryDirectory() as name:
        folder, pool = Path(name), data.test_texts + data.train_texts
        rows = write_shards(folder / "shards", pool, options.megabytes)
        few_rows = write_shards(folder / "tenth", pool, max(options.megabytes // 10, 1))
        for job in [options.job] if options.job else jobs:
            print(f"\n{rows:,} rows, {len(set(jobs[job]))} classes")
            train(folder, texts, jobs[job])
            race(folder, 0, rows, few_rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["script"]:
        usual_script(*sys.argv[2:])
    else:
        main()
