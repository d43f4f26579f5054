"""Reach every `unsafe` block of the extension, for valgrind to watch. See docs/contributing.md."""

import random

import numpy as np

from fastncd import _native, cdist

draw = random.Random(0)
texts = [draw.randbytes(draw.randrange(400)) for _ in range(20)]
texts += [bytes(draw.choices(b"ab ", k=draw.randrange(400))) for _ in range(20)]
texts += [bytes(draw.choices(b"etaoin shrdlu", k=size)) for size in (0, 1, 17_000, 20_000)]

# The automaton's table, in both orders and past the window.
for order in ("query-first", "reference-first"):
    for query in texts[::3] + texts[-1:]:
        ours, theirs = (
            cdist([query], texts, compressor="gzip", order=order, engine=engine)
            for engine in ("auto", "flate2")
        )
        assert np.array_equal(ours, theirs)

# The copied zlib streams of the class models.
classes = _native.prime([texts[:20], texts[20:], texts[-4:-3]], None, 2)
assert (_native.price_primed(classes, texts, 2) >= 0).all()
