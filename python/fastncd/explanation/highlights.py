"""Highlights in a text, and the stretch of a long text that has the most of them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastncd.reporting.elements import Marked, Tone

from .characters import can_split


class Mark(NamedTuple):
    """A highlight, in characters."""

    start: int
    stop: int
    tone: Tone = "for"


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
