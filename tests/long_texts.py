"""Seeded long texts, and the mark of tests that compare with Python's own zlib."""

import random
import zlib

import pytest

from fastncd.sample import load_sample

stock_zlib = pytest.mark.skipif(
    "ng" in zlib.ZLIB_RUNTIME_VERSION, reason="this Python links zlib-ng, whose lengths differ"
)


def words(size, seed=0):
    """Text with no long repeat: the sample's words at random."""
    vocabulary = [word for word in " ".join(load_sample()[0]).split() if word.isascii()]
    return " ".join(random.Random(seed).choices(vocabulary, k=size // 4))[:size]


def bases(size, seed=0):
    return "".join(random.Random(seed).choices("ACGT", k=size))


def mutated(text, share, seed):
    """`text` with a share of its characters replaced by others of its own."""
    draw, characters = random.Random(seed), list(text)
    for place in draw.sample(range(len(text)), int(share * len(text))):
        while characters[place] == text[place]:
            characters[place] = draw.choice(text)
    return "".join(characters)
