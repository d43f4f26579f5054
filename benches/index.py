"""Speed, recall, accuracy and memory of the index on one thread, at default settings.

python benches/index.py [CORPUS ...]    against the Python loop and our exact search
python benches/index.py --growth        from 20,000 to 2 million references
"""

import argparse
import gzip
import multiprocessing
import random
import time

import numpy as np
import psutil
from inputs import load_dataset

from fastncd import NCDClassifier
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions

K = 10


def timed(job, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def indexed(texts):
    """The corpus, the seconds that it took, and the megabytes that it holds."""
    before = psutil.Process().memory_info().rss
    seconds, corpus = timed(lambda: Corpus(texts, DistanceOptions(search="index"), n_jobs=1), 1)
    return corpus, seconds, (psutil.Process().memory_info().rss - before) / 1e6


def compare(name, count):
    data = load_dataset(name)
    queries, labels = data.test_texts[:count], np.array(data.test_labels[:count])
    corpus, building, megabytes = indexed(data.train_texts)
    each_once, _ = timed(lambda: [gzip.compress(text) for text in corpus.texts], 1)
    draw = random.Random(0).choice
    pairs = [(draw(queries).encode(), draw(corpus.texts)) for _ in range(20_000)]
    python, _ = timed(lambda: [len(gzip.compress(x + b" " + y)) for x, y in pairs])
    python *= len(corpus) / len(pairs)
    index = timed(lambda: corpus.kneighbors(queries, K))[0] / len(queries)
    exact = timed(lambda: corpus.kneighbors(queries[:100], K, exact=True), 1)[0] / len(
        queries[:100]
    )
    models = [NCDClassifier(K, search=way).fit(*data[:2]) for way in ("exact", "index")]
    true, found = votes = [model.vote(queries) for model in models]
    recall = np.mean(found.distances <= true.distances[:, -1:])
    accuracy = [f"{np.mean(models[0].classes_[vote.winners] == labels):.4f}" for vote in votes]
    print(
        f"{name}: {index * 1e3:.2f} ms a query, {python / index:.0f}x Python, "
        f"{exact / index:.1f}x exact; recall {recall:.4f}; accuracy exact {accuracy[0]}, "
        f"index {accuracy[1]}; built in {building / each_once:.2f}x gzip, {megabytes:.0f} MB",
        flush=True,
    )


def grow(size):
    """Beyond the real titles, references are synthetic: the halves of two titles, joined."""
    data, draw = load_dataset("reddit_titles"), random.Random(0).choice
    real = [text.split() for text in data.train_texts]
    halves = ((draw(real), draw(real)) for _ in range(size - len(real)))
    texts = data.train_texts[:size] + [
        " ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in halves
    ]
    corpus, building, megabytes = indexed(texts)
    queries = data.test_texts[:200]
    seconds, _ = timed(lambda: corpus.kneighbors(queries, K), 2)
    corpus.n_jobs = -1
    recall = corpus.recall(queries[:50], K)
    print(
        f"{size:>9,} references ({max(size - len(real), 0):,} synthetic): "
        f"built in {building:.1f} s, {megabytes:.0f} MB, "
        f"{seconds / len(queries) * 1e3:.2f} ms a query, recall {recall:.3f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["agnews", "reddit_titles", "r8", "ohsumed"])
    parser.add_argument("--queries", type=int, default=2000)
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    # A new process for each, so that one's freed memory does not hide the next one's.
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        if options.growth:
            pool.map(grow, [20_000, 187_078, 600_000, 2_000_000], chunksize=1)
        else:
            pool.starmap(
                compare, [(name, options.queries) for name in options.corpora], chunksize=1
            )


if __name__ == "__main__":
    main()
