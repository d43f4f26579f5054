"""Comparing many texts by their shingles: the runs of a fixed number of bytes that they contain."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fastncd._base.arrays import Ints

#: The bytes in a shingle of a MinHash signature, and in the shortest passage that can be common.
SHINGLE, PASSAGE = 8, 16
_HASHES = 32
# Texts are shingled this many bytes at a time, and a longer text only this far.
_CHUNK = 1 << 20
# Common passages are counted in a sample of about this many bytes.
_SAMPLE = 2 << 20
_MULTIPLIERS = np.random.default_rng(0).integers(1 << 64, size=_HASHES, dtype=np.uint64) | 1


def without_common_passages(texts: list[bytes]) -> Iterator[bytes]:
    """Each text less the passages, such as a footer, that are in over sqrt(n) of the n texts."""
    order = np.random.default_rng(0).permutation(len(texts))
    sizes = np.cumsum([len(texts[row]) for row in order[:_SAMPLE]])
    sample = [texts[row] for row in order[: max(32, int(sizes.searchsorted(_SAMPLE)))]]
    found = [
        np.unique(hashes[start : max(start, stop - PASSAGE + 1)])
        for _, hashes, starts, stops in _chunks(sample, PASSAGE)
        for start, stop in zip(starts, stops, strict=True)
    ]
    passages, counts = np.unique(np.concatenate(found), return_counts=True)
    common = passages[counts > max(5, len(sample) / len(texts) ** 0.5)]
    if not len(common):
        yield from texts
        return
    for chunk, hashes, starts, stops in _chunks(texts, PASSAGE):
        hits = common.take(common.searchsorted(hashes), mode="clip") == hashes
        kept = np.convolve(hits, np.ones(PASSAGE, bool)) == 0
        for text, start, stop in zip(chunk, starts.tolist(), stops.tolist(), strict=True):
            yield np.frombuffer(text[:_CHUNK], np.uint8)[kept[start:stop]].tobytes() + text[_CHUNK:]


def signatures(texts: list[bytes]) -> NDArray[np.uint16]:
    """MinHash: two rows agree in about as many places as their texts' Jaccard index says."""
    parts = []
    for _, hashes, starts, stops in _chunks(texts, SHINGLE):
        short = (hashes >> np.uint64(32)).astype(np.uint32)
        bounds = np.column_stack([starts, np.maximum(starts + 1, stops - SHINGLE + 1)]).ravel()
        least = [np.minimum.reduceat(short * m, bounds)[::2] for m in _MULTIPLIERS.astype("u4")]
        parts.append(np.column_stack(least).astype(np.uint16))
    return np.concatenate(parts)


def best_candidates(
    rows: NDArray[np.uint16], references: NDArray[np.uint16], limits: Ints
) -> tuple[Ints, NDArray[np.float64]]:
    """For each signature, the reference below its limit that agrees most with it, and how much.

    The references are sorted by four hashes at a time, and a row is compared only with those beside
    its own place in each order, so the time grows as n log n. The share is 0 if none was found.
    """
    best, agreeing = np.zeros(len(rows), np.intp), np.zeros(len(rows), np.intp)
    for first in range(_HASHES):
        columns = np.arange(first, first + 4) % _HASHES
        keys, wanted = (x.take(columns, axis=1).view(np.uint64).ravel() for x in (references, rows))
        order, asked = keys.argsort(kind="stable"), wanted.argsort()
        keys, wanted = keys[order], wanted[asked]
        left, right = keys.searchsorted(wanted), keys.searchsorted(wanted, "right")
        for places in np.clip([left - 1, left, right], 0, len(keys) - 1):
            share_two_hashes = (keys[places] ^ wanted) < 1 << 32
            usable = share_two_hashes & (order[places] < limits[asked])
            row, other = asked[usable], order[places[usable]]
            counts = (rows[row] == references[other]).sum(axis=1)
            better = counts > agreeing[row]
            best[row[better]], agreeing[row[better]] = other[better], counts[better]
    return best, agreeing / _HASHES


def _chunks(
    texts: list[bytes], width: int
) -> Iterator[tuple[list[bytes], NDArray[np.uint64], Ints, Ints]]:
    """Some texts at a time, the hash of the `width` bytes from each place, and each text's span."""
    spans = np.minimum([len(text) for text in texts], _CHUNK) + width
    firsts = np.unique(spans.cumsum() // _CHUNK, return_index=True)[1].tolist()
    for first, last in zip(firsts, [*firsts[1:], len(texts)], strict=True):
        chunk, ends = texts[first:last], spans[first:last].cumsum()
        # The padding keeps a shingle from reaching into the next text.
        data = b"".join(text[:_CHUNK] + b"\xff" * width for text in chunk) + bytes(width)
        hashes = np.zeros(ends[-1], np.uint64)
        for offset in range(0, width, 8):
            hashes ^= np.ndarray(len(hashes), "<u8", data, offset, strides=1)
            hashes *= _MULTIPLIERS[0]
        yield chunk, hashes, ends - spans[first:last], ends - width
