"""Explaining a vote of neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fastncd._base.texts import text_bytes
from fastncd.distance.pairwise import ncd
from fastncd.neighbors.choose_k import LONG_QUERY
from fastncd.neighbors.classifier import NCDClassifier
from fastncd.neighbors.voting import Votes

from .base import Explanation, Label
from .characters import CUT_NOTE, MAX_BYTES, decode
from .copies import WRAPPERS, Pair
from .layout import Block, Folded, Heading, Line, Mark, Marked, Table, marked

_MAX_SHARES_LISTED = 6


@dataclass(frozen=True)
class Neighbor:
    """A training text that voted.

    Attributes
    ----------
    index : int
        Its position in the training set, from 0.
    row : int
        The number under which it is shown.
    label, text, distance
    weight : float
        Its share of the whole vote.
    pair : Pair
        How it compresses together with the query.
    """

    index: int
    row: int
    label: Label
    text: str = field(repr=False)
    distance: float
    weight: float
    pair: Pair = field(repr=False)


@dataclass(frozen=True)
class VoteExplanation(Explanation):
    """The neighbours behind a prediction.

    Attributes
    ----------
    neighbors : tuple of Neighbor
        Nearest first.
    shares : dict
        Each label's share of the vote, the winner first.
    tie : str or None
        How a tie was broken, if there was one.
    measured_by : str
        The compressor that gave the distances.
    """

    neighbors: tuple[Neighbor, ...] = field(repr=False)
    shares: dict[Label, float]
    tie: str | None
    measured_by: str

    def _evidence(self, detail: bool, top: int | None, limit: int | None) -> Iterator[Block]:
        shares = [f"{label} {share:.0%}" for label, share in self.shares.items() if share]
        more = ", ..." * (len(shares) > _MAX_SHARES_LISTED)
        yield Line(f"Votes: {', '.join(shares[:_MAX_SHARES_LISTED])}{more}")
        if self.tie:
            yield Line(self.tie)
        rows = [
            (
                str(rank),
                str(near.row),
                f"{near.distance:.4f}",
                f"{near.weight:.1%}",
                str(near.label),
            )
            for rank, near in enumerate(self.neighbors, 1)
        ]
        yield Table(("neighbour", "row", "distance", "weight", "label"), ">>>><", rows)
        if self.neighbors[:top]:
            yield Marked(
                "", [("Highlighted", "for"), (": copied from one text to the other.", None)]
            )
        for rank, near in enumerate(self.neighbors[:top], 1):
            yield Heading(f"{rank}. {near.label} (row {near.row}, distance {near.distance:.4f})")
            if near.pair.block == "lz77" and self.measured_by != "lz77":
                yield Line(f"This is the lz77 parse; the distance came from {self.measured_by}.")
            passages = near.pair.passages
            here = (Mark(at, at + len(text)) for text, at, _ in passages)
            there = (Mark(at, at + len(text)) for text, _, at in passages)
            texts = (
                marked("text", self.text, here, limit),
                marked("neighbour", near.text, there, limit),
            )
            yield from texts if near.pair.query_first else reversed(texts)
            if detail:
                yield Folded("Literals and references", list(near.pair.listing(full=limit is None)))


def explain_vote(
    model: NCDClassifier, query: bytes, rows: Sequence[int] | None, notes: tuple[str, ...]
) -> VoteExplanation:
    """Explain `model`'s vote on `query`, showing training text i as ``rows[i]``."""
    texts = model.corpus_.texts
    if rows is not None and len(rows) != len(texts):
        raise ValueError(f"training_rows has {len(rows):,} numbers for {len(texts):,} texts")
    votes, labels = model.vote([query]), model.classes_.tolist()
    indices, codes = votes.indices[0].tolist(), votes.codes[0].tolist()
    weights = votes.weights[0] / votes.weights[0].sum()
    measured_by, codec = _codecs(model, query)
    separator, head = text_bytes(model.separator), query[:MAX_BYTES]

    def neighbor(index: int, code: int, distance: float, weight: float) -> Neighbor:
        text = texts[index]
        query_first = _query_came_first(model, query, text, distance)
        pair = Pair(head, text[:MAX_BYTES], separator, query_first, codec)
        row = index + 1 if rows is None else int(rows[index])
        return Neighbor(index, row, labels[code], decode(text), distance, weight, pair)

    if model.weights != "uniform" and any(texts[index] == query for index in indices):
        notes += ("The text is in the training set, so only its copies there vote.",)
    if model.class_weight is not None:
        notes += ("The weights include the class weights.",)
    if max(len(query), *(len(texts[index]) for index in indices)) > MAX_BYTES:
        notes += (CUT_NOTE,)
    shares = votes.shares[0]
    ranked = (-shares).argsort(kind="stable")[: np.count_nonzero(shares)]
    return VoteExplanation(
        text=decode(query),
        prediction=labels[votes.winners[0]],
        confidence=float(votes.confidence[0]),
        notes=notes,
        neighbors=tuple(
            map(neighbor, indices, codes, votes.distances[0].tolist(), weights.tolist())
        ),
        shares={labels[codes[column]]: float(shares[column]) for column in ranked},
        tie=_tie_in_words(votes, labels, model.tie_break) if votes.tied[0] else None,
        measured_by=measured_by,
    )


def _codecs(model: NCDClassifier, query: bytes) -> tuple[str, str]:
    """The compressor that measured this query's row, and the one whose parse can be shown."""
    name, level = model.compressor, model.level
    if not isinstance(name, str):
        return "your own compressor", "lz77"
    if name == "auto":
        name, level = ("zstd", None) if len(query) > LONG_QUERY else ("gzip", level)
    if name not in WRAPPERS:
        return name, "lz77"
    if level == 9 or (level is None and name == "gzip"):
        return name, name
    return f"{name} below level 9", "lz77"


def _query_came_first(model: NCDClassifier, query: bytes, text: bytes, distance: float) -> bool:
    if model.order != "symmetric":
        return model.order == "query-first"
    options = {
        name: getattr(model, name) for name in ("compressor", "level", "metric", "separator")
    }
    return ncd(query, text, **options) <= distance


def _tie_in_words(votes: Votes, labels: list[Label], rule: str) -> str:
    codes, winner = votes.codes[0], labels[votes.winners[0]]
    *others, last = (str(labels[code]) for code in codes[votes.leading[0]])
    if np.count_nonzero(votes.finalists) > 1:
        how = f"a tie remained, and {winner} has the nearer neighbour"
    elif rule == "decrement":
        voting = votes.weights[0] > 0
        ends = [np.flatnonzero(voting & (codes == code))[-1] for code in codes[votes.leading[0]]]
        dropped = len(codes) - sorted(ends)[1]
        furthest = "neighbour" if dropped == 1 else f"{dropped} neighbours"
        how = f"{winner} leads without the furthest {furthest}"
    else:
        how = {
            "nearest": f"{winner} has the nearest neighbour",
            "distance": f"{winner} has the least summed distance",
            "prior": f"{winner} has the most training texts",
            "random": f"{winner} was drawn by lot",
        }[rule]
    return f"Tie between {', '.join(others)} and {last}. By the rule '{rule}', {how}."
