"""Distances against Python's own compression modules."""

import bz2
import gzip
import lzma
import random
import zlib

import numpy as np
import pytest
from long_texts import stock_zlib, words

from fastncd import cdist, compressed_length, ncd
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import ENGINES, ORDERS, DistanceOptions
from fastncd.sample import load_sample

SAMPLE = load_sample()[0]
TEXTS = [*SAMPLE[:30], "", "a", "\0\0\0\0", "ሰላም ለዓለም " * 40, " ".join(SAMPLE[30:70])]
CORPORA = (
    "agnews banking77 masakhanews_amh masakhanews_run ohsumed quora_insincere r8 reddit_titles "
    "thucnews trec"
)


def oracle(queries, references, compress=gzip.compress, separator=b" ", metric="ncd"):
    def distance(x, y):
        a, b, ab = (len(compress(data)) for data in (x, y, x + separator + y))
        return {
            "ncd": (ab - min(a, b)) / max(a, b),
            "cdm": ab / (a + b),
            "clm": 1 - (a + b - ab) / ab,
        }[metric]

    return np.array([[distance(x.encode(), y.encode()) for y in references] for x in queries])


def in_order(order, queries, references, **options):
    forward = oracle(queries, references, **options)
    backward = oracle(references, queries, **options).T
    return dict(zip(ORDERS, [forward, backward, np.minimum(forward, backward)], strict=True))[order]


def runnable(engine):
    try:
        ncd("", "", engine=engine)
    except ValueError:
        return False
    return True


def test_golden_lengths_of_stock_zlib():
    """These hold whatever zlib this Python links."""
    texts = ["".join(f"{n * n % m:x} " for n in range(m)) for m in (3, 30, 307, 3001, 30011)]
    golden = {
        1: [24, 68, 520, 6299, 80581],
        6: [24, 67, 514, 6184, 74104],
        9: [24, 67, 514, 6184, 74104],
    }
    for level, lengths in golden.items():
        assert [compressed_length(t, compressor="gzip", level=level) for t in texts] == lengths
        own = Corpus(texts, DistanceOptions(compressor="gzip", level=level)).lengths(["x"])[1]
        assert own.tolist() == lengths


@stock_zlib
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_every_order_is_gzips_bit_for_bit(order, n_jobs):
    expected = in_order(order, TEXTS, TEXTS)
    assert np.array_equal(cdist(TEXTS, order=order, n_jobs=n_jobs), expected)
    assert np.array_equal(cdist(TEXTS, TEXTS[-1:], order=order, n_jobs=n_jobs), expected[:, -1:])
    assert np.array_equal(cdist(TEXTS[-1:], TEXTS, order=order, n_jobs=n_jobs), expected[-1:])
    assert ncd(TEXTS[0], TEXTS[-1], order=order) == expected[0, -1]


@stock_zlib
@pytest.mark.parametrize("name", CORPORA.split())
def test_real_pairs_on_every_engine(corpus, name):
    draw = random.Random(0).sample
    queries, references = draw(corpus(name, "test")[0], 8), draw(corpus(name, "train")[0], 40)
    expected = oracle(queries, references)
    for engine in filter(runnable, ENGINES):
        options = {"compressor": "gzip", "engine": engine}
        assert np.array_equal(cdist(queries, references, **options), expected)
        backward = cdist(references, queries, order="reference-first", **options)
        assert np.array_equal(backward.T, expected)


def deflate(data, level=-1):
    stream = zlib.compressobj(level, wbits=-15)
    return stream.compress(data) + stream.flush()


@stock_zlib
@pytest.mark.parametrize("level", [None, *range(1, 10)])
@pytest.mark.parametrize(
    ("name", "compress"), [("gzip", gzip.compress), ("zlib", zlib.compress), ("deflate", deflate)]
)
def test_deflate_containers_at_every_level(name, compress, level):
    levels = [] if level is None else [level]
    expected = oracle(TEXTS[-6:], TEXTS, lambda data: compress(data, *levels))
    assert np.array_equal(cdist(TEXTS[-6:], TEXTS, compressor=name, level=level), expected)


@pytest.mark.parametrize(
    ("name", "level", "compress"),
    [
        ("bz2", None, bz2.compress),
        ("bz2", 1, lambda data: bz2.compress(data, 1)),
        ("lzma", None, lzma.compress),
        ("lzma", 1, lambda data: lzma.compress(data, preset=1)),
    ],
)
def test_bz2_and_lzma_equal_pythons(name, level, compress):
    options = {"compressor": name, "level": level}
    assert np.array_equal(cdist(TEXTS[-5:], **options), oracle(TEXTS[-5:], TEXTS[-5:], compress))
    long = words(250_000).encode()
    assert compressed_length(long, **options) == len(compress(long))


def test_zstd_and_lz4_are_close_to_their_python_packages():
    """The libraries' versions may differ, and neither promises its output."""
    zstandard, block = pytest.importorskip("zstandard"), pytest.importorskip("lz4.block")
    for data in (text.encode() for text in TEXTS):
        expected = len(zstandard.compress(data))
        assert compressed_length(data, compressor="zstd") == pytest.approx(expected, 0.03, 2)
        expected = len(block.compress(data, store_size=False))
        assert compressed_length(data, compressor="lz4") == pytest.approx(expected, 0.06, 4)


@stock_zlib
@pytest.mark.parametrize("metric", ["ncd", "cdm", "clm"])
@pytest.mark.parametrize("separator", ["", "\n", " — "])
def test_metrics_and_separators(metric, separator):
    expected = oracle(TEXTS, TEXTS, separator=separator.encode(), metric=metric)
    assert np.array_equal(cdist(TEXTS, metric=metric, separator=separator), expected)


def test_lz77_is_the_entropy_of_the_parse():
    # Four literals, a match of 7 (no extra bits) from 3 back, and the end of the block.
    counts = np.array([1, 1, 1, 1, 1, 1])
    expected = 16 - (counts * np.log2(counts / counts.sum())).sum()
    assert compressed_length("xabcabcabca", compressor="lz77") == pytest.approx(expected, abs=1e-3)
    pairs = [[ncd(x, y, compressor="lz77") for y in TEXTS] for x in TEXTS]
    assert np.array_equal(cdist(TEXTS, compressor="lz77"), pairs)
    assert np.isfinite(pairs).all()


def test_under_lz77_a_short_text_is_nearer_to_itself_than_to_a_long_one():
    short = ["Ok", "a", "no", "Hi!", "yes", "thanks", "好", "👍", "aaaa", "ok ok", "I see"]
    own = np.diag(cdist(short, compressor="lz77"))
    to_long = cdist(short, [*SAMPLE, words(5000), words(50_000)], compressor="lz77")
    assert (own < to_long.min(axis=1)).all()


def test_a_callable_is_a_compressor():
    got = cdist(TEXTS[:6], compressor=lambda data: len(bz2.compress(data)), n_jobs=2)
    assert np.array_equal(got, oracle(TEXTS[:6], TEXTS[:6], bz2.compress))


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (gzip.compress, TypeError, "must return a length"),
        (lambda data: float("nan"), ValueError, "finite"),
        (lambda data: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_faulty_callable_is_reported(function, error, message):
    with pytest.raises(error, match=message):
        cdist(TEXTS, compressor=function, n_jobs=2)


@pytest.mark.parametrize("order", ORDERS)
def test_many_queries_trade_places_with_a_few_odd_references(order):
    queries, references = [*SAMPLE, ""], ["", "a", TEXTS[3], " ".join(TEXTS * 2), "ab " * 3000]
    ours, theirs = (cdist(queries, references, order=order, engine=it) for it in ("auto", "flate2"))
    assert np.array_equal(ours, theirs)


def test_lengths_of_an_empty_batch():
    of_queries, of_references, pairs = Corpus(["abc"], DistanceOptions(compressor="gzip")).lengths(
        []
    )
    assert (of_queries.size, of_references.tolist(), pairs.shape) == (0, [23], (0, 1))
