"""`cdist`, preparation included, against the Python gzip loop on each corpus."""

import multiprocessing
from functools import partial

import numpy as np
import plain
import pytest
from inputs import corpus_names, instruction_sets

from fastncd import cdist

QUERIES, REFERENCES = 320, 2000
# The slow contenders measure the same queries and references, in this many diagonal tiles.
TILES = 16


def pairs(data):
    """The whole job, and tiles of it in which every query and every reference has a part."""
    queries, references = data.test_texts[:QUERIES], data.train_texts[:REFERENCES]
    count = TILES if len(queries) * len(references) > 20_000 else 1
    tiles = [(queries[tile::count], references[tile::count]) for tile in range(count)]
    return queries, references, tiles


def run(race, case, data, slow, fast):
    queries, references, tiles = pairs(data)
    contenders = {
        name: lambda way=way: [way(*tile) for tile in tiles] for name, way in slow.items()
    }
    contenders |= {
        name: partial(cdist, queries, references, **{"compressor": "gzip", "n_jobs": 1, **options})
        for name, options in fast.items()
    }
    # A tile has more single lengths for each pair than the whole job, so they count as pairs.
    in_tiles = sum(len(rows) * len(columns) + len(rows) + len(columns) for rows, columns in tiles)
    items = dict.fromkeys(slow, in_tiles) | dict.fromkeys(fast, len(queries) * len(references))
    race(case, contenders, items)


@pytest.fixture(scope="module")
def pool():
    with multiprocessing.Pool() as pool:
        yield pool


@pytest.mark.parametrize("name", corpus_names())
def test_kernel(race, dataset, pool, name):
    data = dataset(name)
    few = data.test_texts[:4], data.train_texts[:20]
    assert np.array_equal(plain.loop(*few), cdist(*few, compressor="gzip"))
    slow = {
        "python": plain.loop,
        "pool": partial(plain.pooled, pool),
        "copy()": plain.copied,
        "flate2": partial(cdist, compressor="gzip", engine="flate2", n_jobs=1),
    }
    fast = {
        "kernel": {},
        "all cores": {"n_jobs": -1},
        **{
            engine: {"engine": engine}
            for engine in ("avx2", "portable")
            if engine in instruction_sets()
        },
        "reference-first": {"order": "reference-first"},
        "lz77": {"compressor": "lz77"},
    }
    run(race, name, data, slow, fast)
