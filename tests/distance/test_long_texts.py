"""Pairs beyond gzip's window."""

import gzip
import random
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from long_texts import bases, mutated, stock_zlib, words
from scipy.spatial.distance import squareform

from fastncd import NCDClassifier, cdist, compressed_length, ncd

WINDOW = 32_506
without_a_window = pytest.mark.parametrize("compressor", ["auto", "lz77"])


def gzip_distance(x, y):
    a, b, ab = (len(gzip.compress(text.encode())) for text in (x, y, f"{x} {y}"))
    return (ab - min(a, b)) / max(a, b)


def source_files(count):
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return [path.read_text("utf-8") for path in random.Random(0).sample(paths, count)]


@stock_zlib
def test_gzip_is_gzips_own_number_at_every_length():
    texts = [*source_files(8), bases(17_000), words(70_000), "", "short"]
    expected = [[gzip_distance(x, y) for y in texts] for x in texts]
    assert np.array_equal(cdist(texts, compressor="gzip"), expected)
    assert expected[-3][-3] > 0.9


@stock_zlib
@pytest.mark.parametrize("size", [100, 16_385, 30_000, WINDOW - 2])
def test_auto_is_gzip_for_every_pair_that_fits_the_window(size):
    query = words(size)
    references = [words(WINDOW - 1 - size, 1), words(50_000, 2), "a"]
    row = cdist([query], references * 3)[0]
    assert row[[0, 2]].tolist() == [gzip_distance(query, references[it]) for it in (0, 2)]
    assert row[:3].tolist() == [ncd(query, reference) for reference in references]


@pytest.mark.parametrize("level", [1, 6, 9])
@pytest.mark.parametrize("kind", ["prose", "edited", "genome", "code"])
def test_auto_has_no_step_at_the_edge_of_the_window(kind, level):
    x = {"genome": bases(16_000), "code": "".join(source_files(4))[:16_000]}.get(
        kind, words(16_000)
    )
    y = words(17_000, 1) if kind in ("prose", "code") else mutated(x + x[:1000], 0.05, 1)
    edge = WINDOW - len(x.encode()) - 1
    row = cdist([x], [y[:size] for size in range(edge - 4, edge + 5, 2)], level=level)[0]
    assert np.abs(np.diff(row)).max() < 0.005


@without_a_window
@pytest.mark.parametrize("size", [100_000, 5_000_000])
def test_long_texts_are_near_their_copies(compressor, size):
    text = words(size)
    others = [text, mutated(text, 0.01, 1), words(size, 2)]
    same, near, far = cdist([text], others, compressor=compressor)[0]
    assert same < 0.1
    assert near < 0.2
    assert far > 0.8


@without_a_window
def test_a_passage_finds_its_long_document(compressor):
    documents, draw = [words(150_000, seed) for seed in range(10)], random.Random(0)
    labels = list(range(10)) * 4
    passages = [documents[label][draw.randrange(148_000) :][:2000] for label in labels]
    model = NCDClassifier(1, compressor=compressor).fit(documents, range(10))
    assert model.predict(passages).tolist() == labels


@without_a_window
def test_related_genomes_are_nearer_than_unrelated_ones(compressor):
    ancestor = bases(16_569)
    one, other = (mutated(ancestor, 0.05, seed) for seed in (1, 2))
    related, unrelated = cdist([one], [other, bases(16_569, 3)], compressor=compressor)[0]
    # gzip sees the kinship if the sequences are cut to fit its window.
    assert related == pytest.approx(gzip_distance(one[:16_000], other[:16_000]), abs=0.03)
    assert unrelated > 0.9


def test_real_genomes_find_their_order(corpus):
    (texts, labels), (queries, truth) = (corpus("mammal_genomes", it) for it in ("train", "test"))
    predicted = NCDClassifier(1).fit(texts, labels).predict(queries[::8])
    assert (predicted != truth[::8]).sum() <= 1


@pytest.mark.parametrize("compressor", ["auto", "gzip", "lz77"])
def test_symmetric_is_exactly_symmetric_at_mixed_lengths(compressor):
    texts = [words(size, size) for size in (10, 900, 16_000, 17_000, 33_000, 90_000)]
    matrix = cdist(texts, compressor=compressor, order="symmetric")
    one_way = cdist(texts, compressor=compressor)
    assert np.array_equal(matrix, np.minimum(one_way, one_way.T))
    np.fill_diagonal(matrix, 0)
    assert squareform(matrix).size == 15


def test_a_long_texts_length_is_close_to_gzips_unless_it_repeats_from_afar():
    text = words(40_000)
    assert compressed_length(text) == pytest.approx(
        compressed_length(text, compressor="gzip"), 0.01
    )
    assert compressed_length(text * 2) < 0.55 * compressed_length(text * 2, compressor="gzip")


HEARTBEAT = "2026-01-01 INFO heartbeat ok from worker-1 status=200\n"
LINK_DOWN = "kernel: eth0 link is down, retrying in 5 seconds\n"


def log(lines, seed=0):
    return "".join(random.Random(seed).choices([HEARTBEAT, LINK_DOWN], [9, 1], k=lines))


@without_a_window
@pytest.mark.parametrize(
    "text", [HEARTBEAT * 400, HEARTBEAT * 20_000, log(500), log(30_000)], ids=len
)
def test_a_repetitive_log_is_near_its_copy_and_far_from_the_rest(compressor, text):
    others = [text, text + "shutting down\n", "buy milk", words(3000), "GET /a.png 404\n" * 2000]
    same, longer, *unrelated = cdist([text], others, compressor=compressor)[0]
    assert 0 <= same < 0.1
    assert same <= longer < 0.3
    assert min(unrelated) > 0.7
    assert same == ncd(text, text, compressor=compressor)


@pytest.mark.parametrize("size", [30, 257, 259, 300, 1000, 100_000])
@pytest.mark.parametrize("period", ["a", "ab", "ok\n", HEARTBEAT], ids=len)
def test_under_lz77_a_text_is_nearest_to_its_copy(size, period):
    text = (period * size)[:size]
    others = [text, "buy milk", words(30), words(3000), bases(500), LINK_DOWN * 400]
    same, *unrelated = cdist([text], others, compressor="lz77")[0]
    assert same < min(unrelated) - 0.05
