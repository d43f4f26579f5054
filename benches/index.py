"""Speed, recall and memory of the index on one thread, at default settings.

python benches/index.py [CORPUS ...]    against the Python loop and our exact search
python benches/index.py --growth        on synthetic corpora of up to 2 million references
"""

import argparse
import gzip
import multiprocessing
import random
import sysconfig
import time
from collections import Counter

import numpy as np
import psutil
from inputs import corpus_names, load_dataset, source_paths

from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions

K = 10
TURNS = 4

# In each turn, the Python loop is timed on random pairs of about this many bytes in all.
PYTHON_BYTES = 2_000_000

# Exact search is slow on long texts, so a corpus gets no more queries than add up to these bytes.
QUERY_BYTES = 1_000_000


def dna_reads():
    """Pieces of 1 kB, cut at random from the mammals' genomes."""
    data, draw = load_dataset("mammal_genomes"), random.Random(0)

    def read(genome):
        start = draw.randrange(len(genome) - 1000)
        return genome[start : start + 1000]

    return [
        [read(genome) for genome in draw.choices(genomes, k=count)]
        for genomes, count in ((data.train_texts, 5000), (data.test_texts, 500))
    ]


def long_posts():
    """Film reviews, joined into texts of 5 to 15 kB."""
    data, draw = load_dataset("imdb"), random.Random(0)
    joined, posts, start = "\n".join(data.train_texts + data.test_texts), [], 0
    while (end := start + draw.randint(5000, 15_000)) < len(joined):
        posts.append(joined[start:end])
        start = end
    return posts[100:], posts[:100]


def source_files():
    """The files of Python's standard library, from 100 bytes to 500 kB."""
    files = [path.read_bytes() for path in source_paths(sysconfig.get_path("stdlib"), ".py")]
    random.Random(0).shuffle(files)
    return files[100:], files[:100]


LONG_TEXTS = {make.__name__: make for make in (dna_reads, long_posts, source_files)}


def references_and_queries(name, count):
    if name in LONG_TEXTS:
        references, queries = LONG_TEXTS[name]()
    else:
        references, _, queries, _ = load_dataset(name)
    queries = [text.encode() if isinstance(text, str) else text for text in queries[:count]]
    within = np.searchsorted(np.cumsum([len(query) for query in queries]), QUERY_BYTES)
    return references, queries[:within]


def timed(job, *arguments, **options):
    start = time.process_time()
    result = job(*arguments, **options)
    return time.process_time() - start, result


def gzip_each(texts):
    return [len(gzip.compress(text)) for text in texts]


def indexed(texts, engine="auto"):
    """The corpus, the seconds that it took to build, and the megabytes that it holds."""
    before = psutil.Process().memory_info().rss
    seconds, corpus = timed(Corpus, texts, DistanceOptions(engine=engine, search="index"), n_jobs=1)
    return corpus, seconds, (psutil.Process().memory_info().rss - before) / 1e6


def compare(name, count, engine):
    """Python, exact search and the index take turns. Returns the recall and the two ratios."""
    references, queries = references_and_queries(name, count)
    corpus, building, megabytes = indexed(references, engine)
    each_once, _ = timed(gzip_each, corpus.texts)
    draw, seconds, found = random.Random(0).choice, Counter(), 0
    pair_bytes = sum(np.mean(list(map(len, texts))) for texts in (queries, corpus.texts))
    for turn in range(TURNS):
        part = queries[turn::TURNS]
        pairs = [
            draw(part) + b" " + draw(corpus.texts) for _ in range(int(PYTHON_BYTES / pair_bytes))
        ]
        python, _ = timed(gzip_each, pairs)
        exact, (true, _) = timed(corpus.kneighbors, part, K, exact=True)
        index, (distances, _) = timed(corpus.kneighbors, part, K)
        python *= len(part) * len(corpus) / len(pairs)
        seconds.update(python=python, exact=exact, index=index)
        found += np.sum(distances <= true[:, -1:])
    print(
        f"| {name} | {len(corpus):,} | {len(queries):,} | {found / (K * len(queries)):.3f} "
        f"| {seconds['index'] / len(queries) * 1e3:.2f} "
        f"| {seconds['python'] / seconds['index']:,.0f}x "
        f"| {seconds['exact'] / seconds['index']:.1f}x "
        f"| {building / each_once:.1f}x | {megabytes:.0f} |",
        flush=True,
    )
    ratios = (seconds[way] / seconds["index"] for way in ("python", "exact"))
    return found / (K * len(queries)), *ratios


def grow(size):
    """Each reference is synthetic: the halves of two real titles, joined."""
    data, draw = load_dataset("reddit_titles"), random.Random(0).choice
    real = [text.split() for text in data.train_texts]
    halves = ((draw(real), draw(real)) for _ in range(size))
    texts = [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in halves]
    corpus, building, megabytes = indexed(texts)
    queries = data.test_texts[:100]
    seconds, _ = timed(corpus.kneighbors, queries, K)
    corpus.n_jobs = -1
    print(
        f"| {size:,} | {building:.1f} | {megabytes:,.0f} | {seconds / len(queries) * 1e3:.1f} "
        f"| {corpus.recall(queries, K):.3f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", help=f"a real corpus, or one of {list(LONG_TEXTS)}")
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    # Each corpus gets a new process, so that memory freed by one does not hide the next one's.
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        if options.growth:
            print("| References | Build, s | MB | ms a query | Recall |", flush=True)
            pool.map(grow, [20_000, 200_000, 2_000_000], chunksize=1)
            return
        names = corpus_names()
        if {"mammal_genomes", "imdb"} <= set(names):
            names += LONG_TEXTS
        print(
            "| Corpus | References | Queries | Recall | ms a query | Against Python "
            "| Against exact | Build | MB |",
            flush=True,
        )
        jobs = [(name, options.queries, options.engine) for name in options.corpora or names]
        recalls, python, exact = np.transpose(pool.starmap(compare, jobs, chunksize=1))
        print(
            f"Least recall {recalls.min():.3f}. Medians: {np.median(python):,.0f}x against Python, "
            f"{np.median(exact):.1f}x against exact search."
        )


if __name__ == "__main__":
    main()
