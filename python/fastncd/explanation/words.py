"""A class model's score, split into the contributions of a text's words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastncd._base.arrays import Floats
from fastncd.reporting.elements import Collapsible, Element, Line, Marked, TextTable
from fastncd.reporting.wording import excerpt

from .base import View
from .characters import byte_offsets, can_split, decode
from .highlights import Mark, marked, merge

# `_WORD` matches a word with the space after it. Each Chinese or Japanese character is one word,
# and any other long run without a space is cut into pieces.
_IDEOGRAPHS = "\u2e80-\ua4cf\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"(?:[{_IDEOGRAPHS}]|[^\s{_IDEOGRAPHS}]{{1,24}})\s*|\s+")
# A word is highlighted if its contribution is at least this share of the mean for a word, or of the
# mean for as many characters.
_NOTABLE = 0.75
_LISTED, _MAX_QUOTED, _MAX_WORDS_LISTED = 8, 70, 20_000


class Contribution(NamedTuple):
    """A stretch of the text, and how much it favours one side over the other."""

    text: str
    start: int
    #: Its part of the margin, divided by `Evidence.scale`.
    share: float


@dataclass(frozen=True)
class Evidence:
    """A margin, and its parts: ``scale * sum(word.share for word in words) + rest + bias``.

    Attributes
    ----------
    margin : float
        One class's score less another's or, with several labels, less the label's threshold.
    bias : float
        The part that does not depend on the text.
    rest : float
        The part that `words` does not cover, past the start of a long text.
    scale : float
        The sum of the words' contributions without their signs.
    words : tuple of Contribution
        Every word, in order.
    passages : tuple of Contribution
        Runs of words that strongly favour the same side, in order.
    """

    margin: float
    bias: float
    rest: float
    scale: float
    words: tuple[Contribution, ...] = field(repr=False)
    passages: tuple[Contribution, ...] = field(repr=False)


def split_margin(head: bytes, by_byte: Floats, bias: float, margin: float) -> Evidence:
    """Sum `by_byte` over the words of `head`, which is the start of the text."""
    text = decode(head)
    starts = [word.start() for word in _WORD.finditer(text) if can_split(text, word.start())]
    values = np.add.reduceat(by_byte[: len(head)], byte_offsets(text)[starts], dtype=float)
    scale = float(np.abs(values).sum())
    spans = zip(starts, [*starts[1:], len(text)], (values / (scale or 1)).tolist(), strict=False)
    words = tuple(Contribution(text[start:stop], start, share) for start, stop, share in spans)

    notable = [
        word
        for word in words
        if abs(word.share) >= _NOTABLE * min(1 / len(words), len(word.text) / len(text))
    ]
    runs = merge(map(_mark, notable))
    firsts = np.searchsorted([word.start for word in notable], [run.start for run in runs])
    shares = np.add.reduceat([word.share for word in notable], firsts).tolist()
    pairs = zip(runs, shares, strict=True)
    passages = tuple(Contribution(text[at:stop], at, share) for (at, stop, _), share in pairs)
    return Evidence(margin, bias, margin - bias - float(values.sum()), scale, words, passages)


def describe(
    evidence: Evidence, text: str, sides: tuple[str, str], view: View
) -> Iterator[Element]:
    """The highlighted text, and a table whose rows add up to the margin."""
    yield Marked("key", [(sides[0], "for"), (" ", None), (sides[1], "against")])
    yield marked("text", text, map(_mark, evidence.passages), view.limit)
    most = _LISTED if view.top is None else view.top
    strongest = sorted(evidence.passages, key=lambda passage: -abs(passage.share))
    parts = [
        (passage.share * evidence.scale, _quoted(passage))
        for sign in (1, -1)
        for passage in [p for p in strongest if p.share * sign > 0][:most]
    ]
    others = evidence.margin - evidence.bias - sum(value for value, _ in parts)
    parts += [(others, "the rest of the text"), (evidence.bias, "the bias, for any text")]
    rows = [(f"{value:+.3f}", sides[value < 0], name) for value, name in parts if abs(value) > 5e-4]
    total = f"{evidence.margin:+.3f}", sides[evidence.margin < 0], "in all"
    yield TextTable([("contribution", "", "passage"), *rows, total], "><<")
    if view.detail:
        words = evidence.words if view.limit is None else evidence.words[:_MAX_WORDS_LISTED]
        rows = [(str(w.start), f"{w.share * evidence.scale:+.3f}", _quoted(w)) for w in words]
        listing: list[Element] = [TextTable([("character", "contribution", "word"), *rows], ">><")]
        if len(words) < len(evidence.words):
            listing.append(Line(f"{len(evidence.words) - len(words):,} more words are not listed."))
        yield Collapsible("Every word", listing, open=True)


def _mark(part: Contribution) -> Mark:
    return Mark(part.start, part.start + len(part.text), "for" if part.share > 0 else "against")


def _quoted(part: Contribution) -> str:
    return f'"{excerpt(part.text.strip(), _MAX_QUOTED)}"'
