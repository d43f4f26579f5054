"""`cdist` as most users meet it: on AVX2, with few queries, and on texts of mixed lengths.

Each job has one thread and includes preparation. The Python gzip loop measures a sample of the
pairs, in which every text of the longer side has a part.
"""

import gzip
from functools import partial
from itertools import cycle

import pytest
from inputs import corpus_names, documents, instruction_sets

from fastncd import cdist

ENGINE = "avx2" if "avx2" in instruction_sets() else "auto"


def run(race, case, queries, references, python="python"):
    count = max(len(queries), len(references))
    sample = [
        f"{x} {y}".encode() for x, y, _ in zip(cycle(queries), cycle(references), range(count))
    ]
    ours = partial(cdist, queries, references, engine=ENGINE, n_jobs=1)
    contenders = {python: lambda: [len(gzip.compress(pair)) for pair in sample]}
    contenders |= {name: partial(ours, compressor=name) for name in ("auto", "lz77")}
    race(
        case,
        contenders,
        dict.fromkeys(contenders, len(queries) * len(references)) | {python: count},
    )


@pytest.mark.parametrize("name", [name for name in corpus_names() if name != "mammal_genomes"])
def test_sixty_queries(race, dataset, name):
    data = dataset(name)
    run(race, name, data.test_texts[:60], data.train_texts[:2000], "python, 60 queries")


@pytest.mark.parametrize("name", ["reddit_posts", "imdb"])
def test_posts(race, dataset, name):
    data = dataset(name)
    queries, references = (
        [text for text in texts if 200 <= len(text.encode()) <= 16_000]
        for texts in (data.test_texts, data.train_texts)
    )
    run(race, f"{name} of 200 bytes to 16 kB, 60 x 2,000", queries[:60], references[:2000])


def test_many_documents_against_few_examples(race, dataset):
    data = dataset("reddit_posts")
    run(race, "reddit_posts, 10,000 x 100", data.train_texts[:10_000], data.test_texts[:100])


def test_long_prose(race, dataset):
    dataset("imdb")
    texts = documents(60, 60_000)
    run(race, "prose of 60 kB, 16 x 44", texts[:16], texts[16:])
