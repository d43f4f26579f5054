"""The plain Python ways to get a distance matrix. Single lengths are computed once."""

import functools
import gzip
import zlib


def loop(queries, references, compress=gzip.compress, order="query-first"):
    references = [text.encode() for text in references]
    sizes = [len(compress(y)) for y in references]
    return [row(query, references, sizes, compress, order) for query in queries]


def row(query, references, sizes, compress=gzip.compress, order="query-first"):
    x = query.encode()
    own = len(compress(x))
    if order == "query-first":
        pairs = [len(compress(x + b" " + y)) for y in references]
    elif order == "reference-first":
        pairs = [len(compress(y + b" " + x)) for y in references]
    else:
        pairs = [min(len(compress(x + b" " + y)), len(compress(y + b" " + x))) for y in references]
    return [(xy - min(own, y)) / max(own, y) for xy, y in zip(pairs, sizes, strict=True)]


def pooled(pool, queries, references):
    """The loop, a row at a time, on a process pool that is already running."""
    references = [text.encode() for text in references]
    sizes = [len(gzip.compress(y)) for y in references]
    return pool.map(functools.partial(row, references=references, sizes=sizes), queries)


def copied(queries, references):
    """Compress each query once, and copy the compressor's state for each reference."""
    references = [text.encode() for text in references]
    sizes = [len(gzip.compress(y)) for y in references]
    rows = []
    for x in (query.encode() for query in queries):
        own, primed = len(gzip.compress(x)), zlib.compressobj(9, wbits=31)
        written = len(primed.compress(x + b" "))
        rows.append([])
        for y, size in zip(references, sizes, strict=True):
            stream = primed.copy()
            pair = written + len(stream.compress(y)) + len(stream.flush())
            rows[-1].append((pair - min(own, size)) / max(own, size))
    return rows
