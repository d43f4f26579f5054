"""Print the mixture beside fastText and Omikuji on large and many-label corpora.

    python benches/large.py [CORPUS:MODEL ...]

Each job runs in a process of its own, on one thread. Peak memory includes Python and the corpus.
fastText's input is lower-cased and split into words beforehand, and that is not timed. The model
``mixture-2`` has two threads. ``CORPUS/10`` is a tenth of the training rows, and ``CORPUS@N`` is
200,000 of them cut into N small classes.
"""

import hashlib
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from inputs import load_dataset

from fastncd import MixtureClassifier

SEVERAL_LABELS = "cooking", "goemotions", "library_titles"
FASTTEXT = {
    "reddit_million": {"epoch": 5, "lr": 0.5},
    "cooking": {"epoch": 100},
}
JOBS = [
    *(f"{name}:{model}" for name in SEVERAL_LABELS for model in ("mixture", "omikuji")),
    *("cooking:fasttext", "goemotions:fasttext"),
    *(
        f"reddit_{name}:{model}"
        for name in ("posts", "million")
        for model in ("mixture", "fasttext")
    ),
    *("reddit_titles:mixture", "reddit_titles:mixture-2", "reddit_million/10:mixture"),
    *(f"reddit_million@{classes}:mixture" for classes in (100, 10_000, 50_000)),
]


def load(corpus):
    """The texts and lists of label numbers of both splits, and the number of labels."""
    name, _, classes = corpus.partition("@")
    name, _, part = name.partition("/")
    texts, labels, queries, truth = load_dataset(name, "|" if name in SEVERAL_LABELS else None)
    if classes:
        # Rows of one forum are adjacent, so that each small class has a subject.
        texts = [text for _, text in sorted(zip(labels[:200_000], texts, strict=False))]
        labels, truth = (
            [row * int(classes) // len(texts) for row in range(len(texts))],
            [-1] * len(truth),
        )
    size = len(texts) // int(part or 1)
    lists = [[y if isinstance(y, list) else [y] for y in side] for side in (labels[:size], truth)]
    number = {label: at for at, label in enumerate(sorted({y for row in lists[0] for y in row}))}
    labels, truth = ([[number.get(y, y) for y in row] for row in side] for side in lists)
    return texts[:size], labels, queries, truth, len(number)


def f1_scores(predicted, truth):
    """Micro F1, and macro F1 over the labels of the test set."""
    right = Counter(
        y for given, own in zip(predicted, truth, strict=True) for y in given if y in own
    )
    true, given = (Counter(y for row in side for y in row) for side in (truth, predicted))
    macro = np.mean([2 * right[y] / (true[y] + given[y]) for y in true])
    return f"micro F1 {2 * right.total() / (true.total() + given.total()):.3f}, macro {macro:.3f}"


def run(job, folder):
    corpus, _, name = job.partition(":")
    texts, labels, queries, truth, n_labels = load(corpus)
    several, extra = corpus in SEVERAL_LABELS, ""
    if not name.startswith("mixture"):
        import rivals
    if name == "fasttext":
        rivals.write_fasttext(folder / "train.txt", texts, labels)
        queries = rivals.tokenised(queries)
    start = time.perf_counter()
    if name == "fasttext":
        model = rivals.train_fasttext(folder / "train.txt", **FASTTEXT.get(corpus, {}))
        top = lambda k: model.predict(queries, k)[0]  # noqa: E731
    elif name == "omikuji":
        model = rivals.Omikuji(folder, texts, labels, n_labels)
        top = lambda k: model.top(queries, k)  # noqa: E731
    else:
        model = MixtureClassifier(n_jobs=2 if name == "mixture-2" else 1)
        model.fit(texts, labels if several else [label for (label,) in labels])
        top = lambda k: model.predict_top(queries, k)[0]  # noqa: E731
    fitted, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    best = top(5 if several else 1)
    rate = len(queries) / (time.perf_counter() - fitted)
    best = [[int(str(y).removeprefix("__label__")) for y in row] for row in best]
    first, five = (
        np.mean([len(set(row[:k]) & set(own)) / k for row, own in zip(best, truth, strict=True)])
        for k in (1, 5)
    )
    if name.startswith("mixture"):
        table = model.saved_state()["table"]
        extra = f", {len(table) / 1e6:.0f} MB (SHA-1 {hashlib.sha1(table).hexdigest()[:8]})"
        extra += f", {f1_scores(model.predict(queries), truth)}" if several else ""
    print(
        f"{job}: P@1 {100 * first:.1f}" + several * f", P@5 {100 * five:.1f}",
        f"fit {fitted - start:.0f} s, {peak:.2f} GB, {rate:,.0f} texts/s{extra}",
        sep=", ",
        flush=True,
    )


if __name__ == "__main__":
    if len(jobs := sys.argv[1:] or JOBS) == 1:
        with tempfile.TemporaryDirectory() as folder:
            run(jobs[0], Path(folder))
    else:
        for job in jobs:
            subprocess.run([sys.executable, __file__, job], check=True)
