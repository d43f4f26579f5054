"""Indexed search against exact search."""

import pickle
import random

import numpy as np
import pytest

from fastncd.distance.corpus import Corpus
from fastncd.distance.options import ORDERS, DistanceOptions
from fastncd.sample import load_sample


def mixed(count, seed):
    """Halves of sample texts, joined at random."""
    texts, draw = load_sample()[0], random.Random(seed)
    halves = [half for text in texts for half in (text[: len(text) // 2], text[len(text) // 2 :])]
    return [" ".join(draw.sample(halves, draw.randint(1, 3))) for _ in range(count)]


REFERENCES, QUERIES = mixed(3000, 0), load_sample()[2][:30]


def assert_exact_and_sorted(corpus, queries, k, **options):
    distances, indices = corpus.kneighbors(queries, k, **options)
    assert np.array_equal(distances, np.take_along_axis(corpus.distances(queries), indices, 1))
    for row in zip(distances.tolist(), indices.tolist(), strict=True):
        pairs = list(zip(*row, strict=True))
        assert pairs == sorted(set(pairs))
    return indices


@pytest.mark.parametrize(
    "options",
    [{"compressor": name} for name in ("auto", "gzip", "zlib", "deflate", "lz77")]
    + [{"order": order} for order in ORDERS[1:]]
    + [{"metric": "cdm"}, {"metric": "clm"}],
    ids=str,
)
def test_distances_are_exact_and_few_neighbours_are_missed(options):
    corpus = Corpus(REFERENCES, DistanceOptions(search="index", **options))
    assert_exact_and_sorted(corpus, QUERIES, 10)
    assert corpus.recall(QUERIES, 10) >= 0.99


@pytest.mark.parametrize("candidates", [None, 1, 70, 10**12])
@pytest.mark.parametrize("k", [1, 10, 200, 2999])
def test_odd_queries_still_get_k_neighbours(k, candidates):
    corpus = Corpus(REFERENCES, DistanceOptions(search="index", candidates=candidates))
    queries = ["", "ab", "ሰላም ለዓለም", REFERENCES[0]]
    indices = assert_exact_and_sorted(corpus, queries, k, exclude=[0] * 4)
    assert 0 not in indices


def test_more_candidates_find_more():
    recalls = [
        Corpus(REFERENCES, DistanceOptions(search="index", candidates=count)).recall(QUERIES)
        for count in (10, 100, 2900)
    ]
    assert recalls[0] < recalls[1] <= recalls[2] == 1


def test_a_query_longer_than_the_window_finds_its_source():
    query = " ".join(mixed(400, 5))
    corpus = Corpus([*REFERENCES[:600], query[5000:]], DistanceOptions(search="index"))
    assert len(query) > 32_768
    assert assert_exact_and_sorted(corpus, [query], 3)[0, 0] == 600


def test_a_search_for_fewer_neighbours_is_no_less_thorough():
    corpus = Corpus(REFERENCES, DistanceOptions(search="index"))
    queries = mixed(300, 1)
    assert np.array_equal(
        corpus.kneighbors(queries, 1)[1], corpus.kneighbors(queries, 10)[1][:, :1]
    )


@pytest.mark.parametrize("text", ["", "the same text"])
@pytest.mark.parametrize("compressor", ["gzip", "lz77"])
def test_identical_references(text, compressor):
    corpus = Corpus([text] * 2000, DistanceOptions(search="index", compressor=compressor))
    assert_exact_and_sorted(corpus, ["", "the same text"], 7)


def test_results_depend_on_neither_batches_nor_threads_nor_pickling():
    whole = Corpus(REFERENCES, DistanceOptions(search="index", candidates=90), n_jobs=1)
    grown = Corpus([], DistanceOptions(search="index", candidates=90), n_jobs=3)
    for end in (1, 2, 700, 2100, 2101, 2990, 3000):
        grown.extend(REFERENCES[len(grown) : end])
    for other in (grown, pickle.loads(pickle.dumps(grown))):
        assert np.array_equal(other.kneighbors(QUERIES, 10), whole.kneighbors(QUERIES, 10))


@pytest.mark.parametrize("compressor", ["zstd", "bz2", len])
def test_other_compressors_are_refused_by_name(compressor):
    with pytest.raises(ValueError, match=getattr(compressor, "__name__", compressor)):
        Corpus(["a"], DistanceOptions(search="index", compressor=compressor))


def dna(size, draw):
    return np.frombuffer(b"ACGT", np.uint8)[draw.integers(4, size=size)]


def mutated(bases, share, draw):
    return np.where(draw.random(len(bases)) < share, dna(len(bases), draw), bases).tobytes()


@pytest.mark.parametrize("compressor", ["auto", "lz77"])
def test_overlapping_dna_reads_are_found_though_all_reads_share_their_4_grams(compressor):
    draw = np.random.default_rng(0)
    genome = dna(60_000, draw)
    starts = draw.integers(len(genome) - 1000, size=1530)
    reads = [mutated(genome[start : start + 1000], 0.05, draw) for start in starts]
    corpus = Corpus(reads[30:], DistanceOptions(search="index", compressor=compressor))
    assert corpus.recall(reads[:30]) >= 0.99


def test_the_search_goes_further_where_the_features_predict_little():
    draw = np.random.default_rng(0)
    unrelated = [dna(500, draw).tobytes() for _ in range(2030)]
    references, queries = unrelated[30:], unrelated[:30]
    fixed = Corpus(references, DistanceOptions(search="index", candidates=200))
    assert fixed.recall(queries) < 0.9
    assert Corpus(references, DistanceOptions(search="index")).recall(queries) >= 0.99


def test_a_passage_from_the_end_of_a_long_reference_finds_it():
    draw = np.random.default_rng(0)
    references = [dna(size, draw).tobytes() for size in [100_000] * 8 + [300] * 40]
    corpus = Corpus(references, DistanceOptions(search="index", candidates=2))
    passages = [text[-20_000:] for text in references[:8]]
    assert corpus.kneighbors(passages, 1)[1].ravel().tolist() == list(range(8))


@pytest.mark.parametrize("compressor", ["auto", "lz77"])
@pytest.mark.parametrize("name", ["trec", "thucnews", "logs"])
def test_recall_on_real_text(corpus, name, compressor):
    queries = random.Random(0).sample(corpus(name, "test")[0], 150)
    options = DistanceOptions(search="index", compressor=compressor)
    assert Corpus(corpus(name, "train")[0], options).recall(queries) >= 0.99
