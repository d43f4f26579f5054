"""Print the accuracy tables of docs/methods.md: ``python benches/accuracy.py``.

By default the mixture meets five SVMs on twelve corpora of FASTNCD_DATA. Every method runs
with its defaults, except that the two neighbour methods search through the index.
"""

import argparse
import sys
import time
from typing import NamedTuple

import numpy as np
from inputs import corpus_names, load_dataset
from rivals import NBSVM, TunedSVM

from fastncd.methods import make_method

CORPORA = [
    *("r8", "ohsumed", "banking77", "trec", "thucnews", "agnews", "logs", "mammal_genomes", "bbbp"),
    *("imdb", "languages", "masakhanews_run"),
]
SVMS = ["tfidf-svm", "char-svm", "wordchar-svm", "nbsvm", "tuned-svm"]
RIVALS = {"nbsvm": NBSVM, "tuned-svm": TunedSVM}
# The names here that are not a method with its defaults.
VARIANTS = {
    "ncd": ("ncd", {"search": "index"}),
    "lz77": ("lz77", {"search": "index"}),
    "compact": ("mixture", {"compact": True}),
}
BINS = 15


class Result(NamedTuple):
    accuracy: float
    calibration_error: float
    seconds: float
    core_seconds: float


def calibration_error(confidence, right):
    """The expected gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def run(method, train_texts, train_labels, test_texts, test_labels):
    name, options = VARIANTS.get(method, (method, {}))
    model = RIVALS[name]() if name in RIVALS else make_method(name, **options)
    start = np.array([time.perf_counter(), time.process_time()])
    probabilities = model.fit(train_texts, train_labels).predict_proba(test_texts)
    seconds = [time.perf_counter(), time.process_time()] - start
    right = model.classes_[probabilities.argmax(axis=1)] == np.array(test_labels)
    return Result(right.mean(), calibration_error(probabilities.max(axis=1), right), *seconds)


def training_sets(data, shots, draws):
    """The whole training set, or seeded draws of `shots` examples a class."""
    if not shots:
        yield data.train_texts, data.train_labels
        return
    labels = np.array(data.train_labels)
    for seed in range(draws):
        random = np.random.default_rng(seed)
        by_class = (np.flatnonzero(labels == label) for label in np.unique(labels))
        rows = np.concatenate([random.permutation(rows)[:shots] for rows in by_class])
        yield [data.train_texts[row] for row in rows], labels[rows].tolist()


def measure(method, corpus, options):
    data = load_dataset(corpus)
    test = data.test_texts[: options.test_rows], data.test_labels[: options.test_rows]
    runs = [
        run(method, *train, *test) for train in training_sets(data, options.shots, options.draws)
    ]
    result = Result(*np.mean(runs, axis=0))
    print(f"{corpus} {method}: {result.accuracy:.4f} in {result.seconds:.1f} s", file=sys.stderr)
    return result


def print_table(title, corpora, columns):
    """`columns` maps each heading to its values and their format."""
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row, name in enumerate([*corpora, "mean"]):
        cells = (format([*values, np.mean(values)][row], spec) for values, spec in columns.values())
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    present = [name for name in CORPORA if name in corpus_names()] or corpus_names()
    parser.add_argument("--corpora", nargs="+", default=present, choices=corpus_names())
    parser.add_argument("--methods", nargs="+", default=["mixture", *SVMS])
    parser.add_argument("--shots", type=int, help="train on this many examples a class")
    parser.add_argument("--draws", type=int, default=10, help="of those examples")
    parser.add_argument("--test-rows", type=int, help="score a seeded sample of the test set")
    options = parser.parse_args()

    results = {
        method: Result(*np.transpose([measure(method, name, options) for name in options.corpora]))
        for method in options.methods
    }
    accuracy = {method: (100 * result.accuracy, ".1f") for method, result in results.items()}
    if {"mixture", *SVMS} <= results.keys():
        best_svm = np.max([accuracy[method][0] for method in SVMS], axis=0)
        accuracy["mixture's lead"] = accuracy["mixture"][0] - best_svm, "+.2f"
    print_table("Accuracy, %", options.corpora, accuracy)
    for title, field, spec in [
        ("Expected calibration error", "calibration_error", ".3f"),
        ("Seconds to fit and predict", "seconds", ".1f"),
        ("Core-seconds to fit and predict", "core_seconds", ".1f"),
    ]:
        columns = {method: (getattr(result, field), spec) for method, result in results.items()}
        print_table(title, options.corpora, columns)


if __name__ == "__main__":
    main()
