"""Compare the kernel with flate2 on 100 million real pairs: python benches/exactness.py [MILLIONS]

Tiles take turns over the instruction sets and both orders. Corpora of shorter texts get more pairs.
"""

import itertools
import sys

import numpy as np
from inputs import corpus_names, instruction_sets, load_dataset

from fastncd import cdist

# A tile has few queries, so that each order is mostly measured as it is asked for.
QUERIES, MOST_REFERENCES, MOST_REFERENCE_BYTES = 32, 2000, 500_000


def check(texts, mean_bytes, wanted):
    """Returns the pairs checked and the mismatches. No pair is checked twice."""
    ways = itertools.cycle(
        itertools.product(instruction_sets(), ["query-first", "reference-first"])
    )
    shape = QUERIES, min(MOST_REFERENCES, int(MOST_REFERENCE_BYTES / mean_bytes))
    tiles = list(itertools.product(*(range(0, len(texts), side) for side in shape)))
    pairs = wrong = 0
    for tile, (engine, order) in zip(
        np.random.default_rng(0).permutation(tiles), ways, strict=False
    ):
        sides = [texts[start : start + side] for start, side in zip(tile, shape, strict=True)]
        ours, theirs = (
            cdist(*sides, compressor="gzip", order=order, engine=it) for it in (engine, "flate2")
        )
        pairs, wrong = pairs + ours.size, wrong + int((ours != theirs).sum())
        if pairs >= wanted:
            break
    return pairs, wrong


def main():
    left = float(sys.argv[1] if len(sys.argv) > 1 else 100) * 1e6
    datasets = {name: load_dataset(name) for name in corpus_names()}
    corpora = {name: list(dict.fromkeys(it[0] + it[2])) for name, it in datasets.items()}
    sizes = {name: np.mean([len(t.encode()) for t in texts]) for name, texts in corpora.items()}
    shares = {name: (100 + sizes[name]) ** -1.7 for name in sorted(sizes, key=sizes.get)[::-1]}
    total = mismatches = 0
    for name, share in list(shares.items()):
        pairs, wrong = check(corpora[name], sizes[name], left * share / sum(shares.values()))
        del shares[name]
        left, total, mismatches = left - pairs, total + pairs, mismatches + wrong
        print(f"{name:20}{pairs:>14,} pairs{wrong:>6} mismatches", flush=True)
    print(f"{'all':20}{total:>14,} pairs{mismatches:>6} mismatches")
    return mismatches > 0


if __name__ == "__main__":
    sys.exit(main())
