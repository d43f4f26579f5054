"""Print the mixture beside fastText, as in docs/methods.md: ``python benches/against_fasttext.py``.

Each model gets the whole test set in one call, on one thread, and returns its best label with the
probability. fastText's input is lower-cased and split into words beforehand, and that is not timed.

With ``--autotune SECONDS``, fastText also gets that long to tune itself on a tenth of the training
rows, and is then fitted on all of them with the settings that it chose.
"""

import argparse
import tempfile
import time
from pathlib import Path

import fasttext
import numpy as np
from inputs import corpus_names, load_dataset
from rivals import tokenised, train_fasttext, write_fasttext

import fastncd

CORPORA = ["r8", "ohsumed", "banking77", "trec", "thucnews", "agnews"]
ROUNDS, SINGLE_CALLS = 5, 500
COLUMNS = {
    "fastText, %": ".1f",
    "autotuned, %": ".1f",
    "mixture, %": ".1f",
    "Fit, x": ".1f",
    "Predict, x": ".1f",
    "fastText, µs a call": ".0f",
    "mixture, µs a call": ".0f",
    "mixture, MB": ".1f",
}


def least_seconds(jobs):
    """The best time of each job. They take turns, so that a busy machine slows all alike.

    Each timed call follows an untimed one, so that a job starts with its own data in the cache.
    """
    times = np.empty((ROUNDS, len(jobs)))
    for turn, at in np.ndindex(times.shape):
        jobs[at]()
        start = time.process_time()
        jobs[at]()
        times[turn, at] = time.process_time() - start
    return times.min(axis=0)


def autotuned(folder, seconds):
    lines = (folder / "train.txt").read_bytes().splitlines(keepends=True)
    (folder / "held.txt").write_bytes(b"".join(lines[: len(lines) // 10]))
    (folder / "rest.txt").write_bytes(b"".join(lines[len(lines) // 10 :]))
    options = {"autotuneValidationFile": str(folder / "held.txt"), "autotuneDuration": seconds}
    best = fasttext.train_supervised(str(folder / "rest.txt"), thread=1, verbose=0, **options)
    names = "lr", "dim", "epoch", "wordNgrams", "minn", "maxn", "bucket"
    return train_fasttext(folder / "train.txt", **{name: getattr(best, name) for name in names})


def measure(name, folder, autotune):
    texts, labels, queries, truth = load_dataset(name)
    classes, codes = np.unique(labels, return_inverse=True)
    write_fasttext(folder / "train.txt", texts, codes[:, None])
    split, times = tokenised(queries), [time.process_time()]
    rival = train_fasttext(folder / "train.txt", epoch=100 if len(texts) < 5000 else 25)
    times.append(time.process_time())
    ours = fastncd.MixtureClassifier(n_jobs=1).fit(texts, labels)
    fits = np.diff([*times, time.process_time()])

    def accuracy(model):
        guesses = [int(label.removeprefix("__label__")) for (label,) in model.predict(split)[0]]
        return 100 * np.mean(classes[guesses] == truth)

    seconds = least_seconds(
        [
            lambda: rival.predict(split),
            lambda: ours.predict_top(queries, 1),
            lambda: [rival.predict([text]) for text in split[:SINGLE_CALLS]],
            lambda: [ours.predict_top([text], 1) for text in queries[:SINGLE_CALLS]],
        ]
    )
    return [
        accuracy(rival),
        accuracy(autotuned(folder, autotune)) if autotune else np.nan,
        100 * ours.score(queries, truth),
        fits[0] / fits[1],
        seconds[0] / seconds[1],
        *(1e6 * seconds[2:] / len(queries[:SINGLE_CALLS])),
        len(ours.saved_state()["table"]) / 1e6,
    ]


def print_row(name, values):
    print(f"| {name} | {' | '.join(map(format, values, COLUMNS.values()))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    present = [name for name in CORPORA if name in corpus_names()] or corpus_names()
    parser.add_argument("--corpora", nargs="+", default=present, choices=corpus_names())
    parser.add_argument("--autotune", type=int, metavar="SECONDS")
    options = parser.parse_args()
    print(f"| | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    rows = []
    for name in options.corpora:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(name, Path(folder), options.autotune))
        print_row(name, rows[-1])
    # The accuracies get an arithmetic mean, and the rest a geometric one.
    print_row("mean", [*np.mean(rows, axis=0)[:3], *np.exp(np.log(rows).mean(axis=0))[3:]])


if __name__ == "__main__":
    main()
