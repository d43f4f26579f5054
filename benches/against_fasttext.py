"""Print the mixture beside fastText, as in docs/methods.md: ``python benches/against_fasttext.py``.

It needs ``pip install --no-binary fasttext fasttext==0.9.3``, which compiles fastText for this
processor. Each model gets the whole test set in one call, on one thread, and returns probabilities.
fastText's input is lower-cased and split into words beforehand, and that is not timed.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fasttext
import numpy as np
from inputs import corpus_names, load_dataset

import fastncd

CORPORA = ["r8", "ohsumed", "banking77", "trec", "thucnews", "agnews"]
ROUNDS = 5
# A Chinese character, a word, or a punctuation mark.
TOKEN = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\S")
COLUMNS = {
    "fastText, %": ".1f",
    "compact, %": ".1f",
    "full, %": ".1f",
    "fastText, texts/s": ",.0f",
    "compact, texts/s": ",.0f",
    "full, texts/s": ",.0f",
    "compact / fastText": ".2f",
    "compact, MB": ".1f",
    "load, ms": ".0f",
    "predict one row, s": ".2f",
}


def tokenised(texts):
    return [" ".join(TOKEN.findall(text.lower())) for text in texts]


def train_fasttext(texts, codes, folder):
    """Words and word pairs, 50 dimensions, and more epochs for a small corpus."""
    lines = (f"__label__{c} {text}\n" for c, text in zip(codes, tokenised(texts), strict=True))
    (folder / "train.txt").write_text("".join(lines), "utf-8")
    epochs = 100 if len(texts) < 5000 else 25
    return fasttext.train_supervised(
        str(folder / "train.txt"), wordNgrams=2, dim=50, lr=1, epoch=epochs, thread=1, verbose=0
    )


def least_seconds(jobs, clock=time.process_time):
    """The best time of each job. They take turns, so that a busy machine slows all alike.

    Each timed call follows an untimed one, so that a job starts with its own data in the cache.
    """
    times = np.empty((ROUNDS, len(jobs)))
    for turn, at in np.ndindex(times.shape):
        jobs[at]()
        start = clock()
        jobs[at]()
        times[turn, at] = clock() - start
    return times.min(axis=0)


def measure(name, folder):
    texts, labels, queries, truth = load_dataset(name)
    classes, codes = np.unique(labels, return_inverse=True)
    rival, split = train_fasttext(texts, codes, folder), tokenised(queries)
    guesses = [int(label.removeprefix("__label__")) for (label,) in rival.predict(split)[0]]
    ours = [
        fastncd.MixtureClassifier(compact=compact, n_jobs=1).fit(texts, labels)
        for compact in (True, False)
    ]
    accuracy = [np.mean(classes[guesses] == truth), *(m.score(queries, truth) for m in ours)]
    jobs = [lambda: rival.predict(split), *(lambda m=m: m.predict_proba(queries) for m in ours)]
    speeds = len(queries) / least_seconds(jobs)

    model, row = folder / "model.ncd", folder / "row.txt"
    fastncd.save(ours[0], model)
    row.write_text(split[0] + "\n", "utf-8")
    command = [sys.executable, "-m", "fastncd", "predict", model, row]
    load, run = least_seconds(
        [
            lambda: fastncd.load(model),
            lambda: subprocess.run(command, check=True, capture_output=True),
        ],
        time.perf_counter,
    )
    size = model.stat().st_size / 1e6
    return [*np.multiply(100, accuracy), *speeds, speeds[1] / speeds[0], size, 1000 * load, run]


def print_row(name, values):
    print(f"| {name} | {' | '.join(map(format, values, COLUMNS.values()))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    present = [name for name in CORPORA if name in corpus_names()] or corpus_names()
    parser.add_argument("--corpora", nargs="+", default=present, choices=corpus_names())
    print(f"| | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    rows = []
    for name in parser.parse_args().corpora:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(name, Path(folder)))
        print_row(name, rows[-1])
    # The accuracies get an arithmetic mean, and the rest a geometric one.
    print_row("mean", [*np.mean(rows, axis=0)[:3], *np.exp(np.log(rows).mean(axis=0))[3:]])


if __name__ == "__main__":
    main()
