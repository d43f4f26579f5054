"""Reading word vectors in the formats of GloVe and word2vec.

In the text formats a line is a word and its numbers. word2vec's files open with a line that gives
the number of words and of dimensions, and its binary format has 32-bit floats after each word.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

_MAX_ENTRY_BYTES = 1 << 20


def read_vectors(path: Path) -> tuple[dict[str, int], NDArray[np.float32]]:
    """Each word's row, and the rows. A repeated word keeps its first vector.

    The file is binary if ``.bin`` is among its extensions, and may be compressed.
    """
    with xopen(path, "rb", threads=0) as file:
        try:
            return _collect(file, binary=".bin" in path.suffixes)
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has its own error types.
            raise ValueError(f"{path} is not a GloVe or word2vec file: {error}") from None


def _collect(file: IO[bytes], binary: bool) -> tuple[dict[str, int], NDArray[np.float32]]:
    lines = iter(lambda: file.readline(_MAX_ENTRY_BYTES), b"")
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    header = re.fullmatch(rb"(\d+) (\d+)\s*", first)
    width = int(header[2]) if header else len(first.split()) - 1
    if not 0 < 4 * width < _MAX_ENTRY_BYTES or (binary and not header):
        raise ValueError("its first line gives neither a vector nor the number of dimensions")
    if binary:
        entries = _binary_entries(file, width)
    else:
        entries = _text_entries(lines if header else chain([first], lines), width)
    rows: dict[str, int] = {}
    numbers, count = bytearray(), 0
    for word, vector in entries:
        count += 1
        if (name := word.decode(errors="replace")) not in rows:
            rows[name] = len(rows)
            numbers += vector
    if header and count < int(header[1]):
        raise ValueError(f"it is cut short after {count:,} of {int(header[1]):,} words")
    vectors = np.frombuffer(numbers, "<f4").reshape(-1, width)
    if not rows or not np.isfinite(vectors).all():
        raise ValueError("it must hold words, each followed by finite numbers")
    return rows, vectors


def _text_entries(lines: Iterable[bytes], width: int) -> Iterator[tuple[bytes, bytes]]:
    for line in filter(bytes.strip, lines):
        # Some of GloVe's words hold spaces.
        word, *numbers = line.rsplit(maxsplit=width)
        if len(numbers) != width:
            raise ValueError(f"a word lacks its {width} numbers: {line[:40]!r}")
        yield word, struct.pack(f"<{width}f", *map(float, numbers))


def _binary_entries(file: IO[bytes], width: int) -> Iterator[tuple[bytes, bytes]]:
    entry, rest = re.compile(rb"\n?([^ ]*) (.{%d})" % (4 * width), re.DOTALL), b""
    while len(rest) < 2 * _MAX_ENTRY_BYTES and (block := file.read(_MAX_ENTRY_BYTES)):
        rest, position = rest + block, 0
        while found := entry.match(rest, position):
            yield found[1], found[2]
            position = found.end()
        rest = rest[position:]
