"""Reading a pipe line by line, without waiting for it to close."""

import codecs
import re
from collections.abc import Callable, Iterator

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables import Batch

_READ_BYTES = 1 << 20
# The decoder turns each byte that it cannot read into one of these lone surrogates.
_UNDECODED = re.compile("[\udc80-\udcff]")


def line_batches(
    read: Callable[[int], bytes], encoding: str | None, undecodable: Callable[[int], object]
) -> Iterator[Batch]:
    r"""Yield all the lines that have arrived as one batch, as soon as there is one.

    `read` returns the bytes that are waiting, as ``read1`` does. A line that is not valid in
    `encoding` has no text, and its number is passed to `undecodable`.

    >>> import io
    >>> pipe = io.BytesIO(b"a\tb\r\n \nlast")
    >>> [batch.texts for batch in line_batches(pipe.read1, None, print)]
    [['a\tb', ''], ['last']]
    """
    row = 1
    for text in _whole_lines(read, encoding or "utf-8-sig"):
        lines = ["" if line.isspace() else line for line in text.split("\n")]
        if not text.isascii() and _UNDECODED.search(text):
            for position, line in enumerate(lines):
                if _UNDECODED.search(line):
                    lines[position] = ""
                    undecodable(row + position)
        yield Batch.of(lines, first_row=row)
        row += len(lines)


def _whole_lines(read: Callable[[int], bytes], encoding: str) -> Iterator[str]:
    """Runs of lines, separated by LF, without the last one's line break."""
    try:
        decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    unfinished: list[str] = []
    size = 0
    while data := read(_READ_BYTES):
        finished, line_break, rest = decoder.decode(data).rpartition("\n")
        if line_break:
            yield "".join([*unfinished, finished]).replace("\r\n", "\n").removesuffix("\r")
            unfinished, size = [], 0
        unfinished.append(rest)
        size += len(rest)
        if size > MAX_TEXT_BYTES:
            raise ValueError(f"a line is over the limit of {MAX_TEXT_BYTES >> 20} MiB a text")
    if last := "".join(unfinished) + decoder.decode(b"", final=True):
        yield last
