"""What an explanation shows, before it is drawn for a terminal or a browser."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fastncd._base.printable import safe

from .characters import can_split

Tone = Literal["for", "against"]

_RAW_BYTES = {0xDC00 + byte: f"\\x{byte:x}" for byte in range(0x80, 0x100)}


class Mark(NamedTuple):
    """A highlight, in characters."""

    start: int
    stop: int
    tone: Tone = "for"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Line:
    text: str


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    #: ``<`` or ``>`` for each column.
    align: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Marked:
    """A text under a caption, as runs that are highlighted or not."""

    caption: str
    runs: Sequence[tuple[str, Tone | None]]


@dataclass(frozen=True)
class Collapsible:
    """Elements that a browser can hide behind their title."""

    title: str
    blocks: Sequence["Element"]


Element = Heading | Line | TextTable | Marked | Collapsible


def marked(caption: str, text: str, marks: Iterable[Mark], limit: int | None) -> Marked:
    """Highlight `text`. Past `limit` characters, keep the stretch with the most highlighted."""
    merged = merge(marks)
    start, stop = 0, len(text)
    if limit is not None and len(text) > limit:
        start = _best_window(merged, len(text), limit)
        stop = start + limit
        while start > 0 and not can_split(text, start):
            start -= 1
        while not can_split(text, stop):
            stop += 1
    runs = list(_runs(text, merged, start, stop))
    if start:
        runs.insert(0, ("... ", None))
    if stop < len(text):
        runs.append((" ...", None))
    return Marked(caption, runs)


def merge(marks: Iterable[Mark]) -> list[Mark]:
    """Sort highlights, and join those of one tone that touch or overlap."""
    merged: list[Mark] = []
    for mark in sorted(marks):
        if merged and mark.start <= merged[-1].stop and mark.tone == merged[-1].tone:
            merged[-1] = merged[-1]._replace(stop=max(merged[-1].stop, mark.stop))
        else:
            merged.append(mark)
    return merged


def printable(text: str, keep: str = "") -> str:
    r"""`text` with control characters spelled out, and bytes that are not UTF-8 too.

    >>> print(printable("caf\udce9\x1b"))
    caf\xe9\x1b
    """
    return safe(text.translate(_RAW_BYTES), keep)


def _best_window(marks: list[Mark], size: int, limit: int) -> int:
    lit = np.zeros(size + 1, np.int32)
    for mark in marks:
        lit[mark.start + 1 : mark.stop + 1] = 1
    lit = lit.cumsum(dtype=np.int32)
    return int((lit[limit:] - lit[:-limit]).argmax())


def _runs(text: str, marks: list[Mark], at: int, stop: int) -> Iterator[tuple[str, Tone | None]]:
    for mark in marks:
        begin, end = max(mark.start, at), min(mark.stop, stop)
        if begin < end:
            yield text[at:begin], None
            yield text[begin:end], mark.tone
            at = end
    yield text[at:stop], None
