"""`ncd` and `cdist` in every shape, order and compressor, and on text that is not prose."""

import bz2
import gzip
import lzma
import zlib
from functools import partial
from itertools import cycle, islice

import plain
import pytest
from inputs import UNUSUAL, corpus_names

from fastncd import cdist, ncd
from fastncd.distance.options import ORDERS

PROSE = "agnews" if "agnews" in corpus_names() else corpus_names()[0]


def against_the_loop(race, case, queries, references, compress=gzip.compress, **options):
    ours = partial(cdist, queries, references, **options)
    order = options.get("order", "query-first")
    contenders = {
        "python": partial(plain.loop, queries, references, compress, order),
        "one thread": partial(ours, n_jobs=1),
        "two threads": partial(ours, n_jobs=2),
    }
    race(case, contenders, len(queries) * len(references))


def take(texts, count):
    return list(islice(cycle(texts), count))


@pytest.mark.parametrize("size", [10, 200, 5000, 15_000])
def test_one_pair(race, dataset, size):
    text = " ".join(dataset(PROSE).train_texts[:500])
    x, y = text[:size], text[-size:]

    def python():
        a, b, ab = (len(gzip.compress(part.encode())) for part in (x, y, x + " " + y))
        return (ab - min(a, b)) / max(a, b)

    race(f"ncd, {size:,} characters", {"python": python, "fastncd": lambda: ncd(x, y)})


SHAPES = [(1, 1), (1, 10), (10, 1), (10, 10), (1, 1000), (1000, 1), (200, 200)]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_shapes(race, dataset, shape, order):
    data = dataset(PROSE)
    queries, references = take(data.test_texts, shape[0]), take(data.train_texts, shape[1])
    against_the_loop(race, f"{shape[0]} x {shape[1]}, {order}", queries, references, order=order)


@pytest.mark.parametrize("shape", [(1, 100_000), (100_000, 1)], ids=str)
@pytest.mark.parametrize("name", ["reddit_titles", PROSE])
def test_long_shapes(race, dataset, name, shape):
    """The texts are all different, since a repeated reference is measured once."""
    data = dataset(name)
    texts = list(dict.fromkeys(data.train_texts + data.test_texts))
    queries, references = texts[: shape[0]], texts[-shape[1] :]
    against_the_loop(race, f"{len(queries):,} x {len(references):,}, {name}", queries, references)


@pytest.mark.parametrize("name", [PROSE, "r8", "ohsumed"])
def test_orders(race, dataset, name):
    """Too few queries to trade places with the references: the worst case for reference-first."""
    data = dataset(name)
    run = partial(cdist, data.test_texts[:64], data.train_texts[:1000], n_jobs=1)
    race(f"64 x 1000, {name}", {order: partial(run, order=order) for order in ORDERS})


def python_codec(name):
    if name == "zstd":
        return pytest.importorskip("zstandard").ZstdCompressor().compress
    if name == "lz4":
        return pytest.importorskip("lz4.block").compress
    return {
        "zlib": zlib.compress,
        "deflate": lambda data: zlib.compress(data)[2:-4],
        "bz2": bz2.compress,
        "lzma": lzma.compress,
    }[name]


@pytest.mark.parametrize("name", ["zlib", "deflate", "zstd", "lz4", "bz2", "lzma"])
def test_compressors(race, dataset, name):
    data, count = dataset(PROSE), {"lzma": 12, "bz2": 50}.get(name, 150)
    texts = data.test_texts[:count], data.train_texts[:count]
    against_the_loop(race, name, *texts, python_codec(name), compressor=name)


def test_gzip_level_1(race, dataset):
    texts = dataset(PROSE).test_texts[:150]
    compress = partial(gzip.compress, compresslevel=1, mtime=0)
    against_the_loop(race, "gzip level 1", texts, texts, compress, compressor="gzip", level=1)


def test_a_callable(race, dataset):
    texts = dataset(PROSE).test_texts[:100]
    against_the_loop(race, "callable", texts, texts, compressor=lambda x: len(gzip.compress(x)))


@pytest.mark.parametrize("compressor", ["auto", "gzip", "lz77"])
@pytest.mark.parametrize("kind", UNUSUAL)
def test_unusual_text(race, dataset, kind, compressor):
    dataset("imdb")
    against_the_loop(race, f"{kind}, {compressor}", *UNUSUAL[kind](), compressor=compressor)
