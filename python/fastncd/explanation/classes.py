"""Explaining a class model: which passages cost less under which class."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fastncd.reporting.elements import Collapsible, Element, Heading, Line, Marked, TextTable
from fastncd.scoring.confusions import Label

from .base import Explanation
from .characters import byte_offsets, can_split, decode
from .highlights import Mark, marked, merge

# `_WORD` matches a word with the space after it. Each Chinese or Japanese character is one word,
# and any other long run without a space is cut into pieces.
_IDEOGRAPHS = "\u2e80-\ua4cf\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"(?:[{_IDEOGRAPHS}]|[^\s{_IDEOGRAPHS}]{{1,24}})\s*|\s+")
# A word is highlighted if its pull is at least this share of the mean pull of a word, or of the
# mean pull of as many characters.
_NOTABLE = 0.75
_LISTED, _MAX_QUOTED, _MAX_WORDS_LISTED = 8, 70, 20_000
# The model returns a cost for each class and byte, so a text is cut to keep that table this small.
_MAX_COSTS = 1 << 26
_MAX_BYTES = 256 << 10


class Pull(NamedTuple):
    """A stretch of the text, and its *pull*: how much it favours one class over the other."""

    text: str
    start: int
    #: Its cost under the runner-up less its cost under the prediction, as a share of all the
    #: words' pulls either way. Above zero it favours the prediction.
    share: float


@dataclass(frozen=True)
class ClassExplanation(Explanation):
    """The passages behind a class model's choice between its two likeliest classes.

    Attributes
    ----------
    runner_up : str, int or None
        None if the model knows one class only.
    runner_up_confidence : float
    words : tuple of Pull
        Every word, in order.
    passages : tuple of Pull
        Runs of words that strongly favour the same class, in order.
    """

    runner_up: Label | None
    runner_up_confidence: float
    words: tuple[Pull, ...] = field(repr=False)
    passages: tuple[Pull, ...] = field(repr=False)

    def _evidence(self, detail: bool, top: int | None, limit: int | None) -> Iterator[Element]:
        if self.runner_up is None:
            yield Line("The model knows no other class.")
            return
        yield Line(f"Runner-up: {self.runner_up} (confidence {self.runner_up_confidence:.2f})")
        ours, theirs = f"toward {self.prediction}", f"toward {self.runner_up}"
        yield Heading("What pulled which way")
        yield Marked("key", [(ours, "for"), (" ", None), (theirs, "against")])
        yield marked("text", self.text, map(_mark, self.passages), limit)
        strongest = sorted(self.passages, key=lambda passage: -abs(passage.share))
        rows = [
            (f"{abs(passage.share):.1%}", str(label), _quoted(passage.text))
            for label, sign in ((self.prediction, 1), (self.runner_up, -1))
            for passage in [p for p in strongest if p.share * sign > 0][
                : _LISTED if top is None else top
            ]
        ]
        if rows:
            yield TextTable([("pull", "toward", "passage"), *rows], "><<")
        if detail:
            words = self.words if limit is None else self.words[:_MAX_WORDS_LISTED]
            rows = [(str(word.start), f"{word.share:+.2%}", _quoted(word.text)) for word in words]
            blocks: list[Element] = [TextTable([("character", ours, "word"), *rows], ">><")]
            if len(words) < len(self.words):
                blocks.append(Line(f"{len(self.words) - len(words):,} more words are not listed."))
            yield Collapsible("Every word", blocks, open=True)


def explain_classes(model: Any, data: bytes, notes: tuple[str, ...]) -> ClassExplanation:
    """Explain a model that has ``byte_costs``."""
    probabilities, labels = model.predict_proba([data])[0], model.classes_.tolist()
    first, *rest = (-probabilities).argsort(kind="stable")[:2]
    text, confidence = decode(data), float(probabilities[first])
    if not rest:
        return ClassExplanation(text, labels[first], confidence, notes, None, 0.0, (), ())

    head = data[: min(_MAX_BYTES, _MAX_COSTS // len(labels))]
    if len(head) < len(data):
        notes += (f"Only the first {len(head):,} bytes of the text are examined for passages.",)
    costs = model.byte_costs(head)
    words = _words(decode(head), costs[rest[0]].astype(np.float64) - costs[first])
    runner_up = labels[rest[0]], float(probabilities[rest[0]])
    passages = _passages(text, words)
    return ClassExplanation(text, labels[first], confidence, notes, *runner_up, words, passages)


def _words(text: str, byte_pulls: Any) -> tuple[Pull, ...]:
    starts = [word.start() for word in _WORD.finditer(text) if can_split(text, word.start())]
    if not starts:
        return ()
    pulls = np.add.reduceat(byte_pulls, byte_offsets(text)[starts])
    shares = (pulls / (np.abs(pulls).sum() or 1)).tolist()
    spans = zip(starts, [*starts[1:], len(text)], shares, strict=True)
    return tuple(Pull(text[start:stop], start, share) for start, stop, share in spans)


def _passages(text: str, words: tuple[Pull, ...]) -> tuple[Pull, ...]:
    examined = sum(len(word.text) for word in words)
    notable = [
        word
        for word in words
        if abs(word.share) >= _NOTABLE * min(1 / len(words), len(word.text) / examined)
    ]
    runs = merge(map(_mark, notable))
    firsts = np.searchsorted([word.start for word in notable], [run.start for run in runs])
    shares = np.add.reduceat([word.share for word in notable], firsts).tolist() if runs else []
    pairs = zip(runs, shares, strict=True)
    return tuple(Pull(text[run.start : run.stop], run.start, share) for run, share in pairs)


def _mark(pull: Pull) -> Mark:
    stop = pull.start + len(pull.text)
    return Mark(pull.start, stop, "for" if pull.share > 0 else "against")


def _quoted(text: str) -> str:
    return text.strip() if len(text) <= _MAX_QUOTED else f"{text[:_MAX_QUOTED].strip()} ..."
