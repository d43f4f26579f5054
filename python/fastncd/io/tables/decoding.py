"""Bytes into whole lines, for files and pipes alike. What cannot be read leaves a mark."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from fastncd._base.texts import MAX_TEXT_BYTES

# No decoded text holds a lone surrogate. These stand for bad bytes and for an oversized line.
_UNDECODED, _OVERSIZED = "\udcff", "\udcfe"


def _mark(error: Any) -> tuple[str, int]:
    return _UNDECODED, error.end


codecs.register_error("fastncd-mark", _mark)


def decoded(blocks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """The text of consecutive blocks of bytes, each as soon as it has come."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"`encoding`: {encoding} is not a text encoding") from None
    decoder = codecs.getincrementaldecoder(encoding)("fastncd-mark")
    try:
        yield from map(decoder.decode, blocks)
        yield decoder.decode(b"", final=True)
    except UnicodeError:  # UTF-16 without its byte-order mark fails as a whole.
        yield _UNDECODED


def whole_lines(pieces: Iterable[str], end: str = "\n") -> Iterator[str]:
    """The same text in blocks of whole lines. An oversized line is dropped as it comes."""
    unfinished, size = list[str](), 0
    for piece in chain(pieces, [None]):
        first, line_break, rest = ("", "", "") if piece is None else piece.partition(end)
        if (size := size + len(first)) > MAX_TEXT_BYTES:
            unfinished, first = [_OVERSIZED], ""
        unfinished.append(first)
        if line_break or (piece is None and size):
            cut = rest.rfind(end) + 1
            yield "".join([*unfinished, line_break, rest[:cut]])
            unfinished, size = [rest[cut:]], len(rest) - cut


def flaw(text: str, encoding: str) -> str | None:
    """Why some part of a decoded text could not be read, if one could not."""
    if _OVERSIZED in text:
        return f"the line is over {MAX_TEXT_BYTES >> 20} MiB, the limit"
    if _UNDECODED in text:
        return f"not valid {encoding}. Mend the line, or name the encoding with `encoding`"
    return None


def split_lines(block: str, encoding: str, end: str = "\n") -> tuple[list[str], dict[int, str]]:
    """A block's lines without their ends, and by position the flaws of those that are emptied."""
    lines = block.split(end)
    if block.endswith(end):
        lines.pop()
    if "\r" in block:
        lines = [line.strip("\r") for line in lines]
    if not flaw(block, encoding):
        return lines, {}
    faults = {i: cause for i, line in enumerate(lines) if (cause := flaw(line, encoding))}
    return ["" if i in faults else line for i, line in enumerate(lines)], faults
