"""How well `audit` finds labels that were changed at random, beside a linear SVM.

    FASTNCD_DATA=... python benches/flipped_labels.py banking77 trec

A twentieth of the training labels are each changed to another class. Of as many rows from the top
of each list, it prints the share that were changed, for each of three seeds.
"""

import sys

import numpy as np
from inputs import load_dataset
from plain_audit import tfidf, wrong_labels

from fastncd import audit


def flip(labels, seed):
    """The labels with a twentieth of them changed, and the positions of those."""
    generator = np.random.default_rng(seed)
    classes, codes = np.unique(labels, return_inverse=True)
    rows = generator.choice(len(codes), len(codes) // 20, replace=False)
    codes[rows] = (codes[rows] + generator.integers(1, len(classes), len(rows))) % len(classes)
    return classes[codes].tolist(), rows


def main(names):
    for name in names:
        texts, true_labels, *_ = load_dataset(name)
        for seed in range(3):
            labels, flipped = flip(true_labels, seed)
            rankings = {
                "audit": [finding.position for finding in audit(texts, labels).mislabelled],
                "SVM": np.argsort(-wrong_labels(tfidf(texts), labels)[0]),
            }
            shares = (
                f"{method} {np.isin(flipped, rows[: len(flipped)]).mean():.3f}"
                for method, rows in rankings.items()
            )
            print(f"{name}, seed {seed}:", ", ".join(shares), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["banking77"])
