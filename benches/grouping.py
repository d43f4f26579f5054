"""How good the groups of `fastncd.group` are, and how much its `label_order` teaches.

python benches/grouping.py [CORPUS ...]    NMI, and accuracy from the first rows to label
python benches/grouping.py --large         time and memory of the command on reddit_titles
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from inputs import load_dataset
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score as nmi

from fastncd import MixtureClassifier, group

ROWS, DRAWS = 5000, 5
# corpus -> rows to label
BUDGETS = {"banking77": 300, "agnews": 60, "thucnews": 60, "languages": 300, "r8": 60, "logs": 300}


def measure(name):
    """Both clusterings are given the true number of classes."""
    data = load_dataset(name)
    texts, labels = (np.array(it[:ROWS], object) for it in data[:2])
    count, budget = len(set(labels)), BUDGETS.get(name, 300)
    found = group(texts, count)
    vectors = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(texts)
    k_means = KMeans(count, random_state=0).fit_predict(vectors)

    def accuracy(order):
        model = MixtureClassifier().fit(texts[order[:budget]], labels[order[:budget]].tolist())
        return 100 * model.score(data.test_texts[:ROWS], data.test_labels[:ROWS])

    draws = (np.random.default_rng(seed).permutation(len(texts)) for seed in range(DRAWS))
    chosen, at_random = accuracy(found.label_order.argsort()), np.mean(list(map(accuracy, draws)))
    return nmi(labels, found.groups), nmi(labels, k_means), chosen, at_random, chosen - at_random


def large():
    source = Path(os.environ["FASTNCD_DATA"], "reddit_titles", "train.csv.gz")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = ["-m", "fastncd", "group", source, "-o", Path(folder, "groups.csv"), "-j", "2"]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{time.perf_counter() - start:.0f} s on two threads, "
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(BUDGETS))
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    if options.large:
        return large()
    print("| Corpus | NMI | k-means on TF-IDF | Accuracy: first rows | random rows | gain |")
    line, rows = "| {} | {:.3f} | {:.3f} | {:.1f} | {:.1f} | {:+.1f} |", []
    for name in options.corpora:
        rows.append(measure(name))
        print(line.format(name, *rows[-1]), flush=True)
    print(line.format("mean", *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
