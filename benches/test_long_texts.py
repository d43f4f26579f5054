"""`cdist` on long real texts, preparation included, against the Python gzip loop."""

from functools import partial

import plain
import pytest
from inputs import LONG

from fastncd import cdist


@pytest.mark.parametrize("kind", LONG)
def test_long_texts(race, kind):
    try:
        queries, references = LONG[kind]()
    except FileNotFoundError as missing:
        pytest.skip(f"{missing} is not there")
    ours = partial(cdist, queries, references, n_jobs=1)
    contenders = {"python": partial(plain.loop, queries, references)}
    contenders |= {name: partial(ours, compressor=name) for name in ("gzip", "auto", "lz77")}
    race(f"{kind}, {len(queries)} x {len(references)}", contenders, len(queries) * len(references))
