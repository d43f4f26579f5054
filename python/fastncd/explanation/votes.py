"""Explaining a vote of neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from fastncd._base.pipelines import is_multilabel
from fastncd._base.texts import text_bytes
from fastncd.distance.options import DistanceOptions
from fastncd.neighbors.classifier import NCDClassifier
from fastncd.neighbors.voting import SettledBy, Votes
from fastncd.reporting.elements import Collapsible, Element, Heading, Line, Marked, TextTable
from fastncd.reporting.wording import counted
from fastncd.scoring.confusions import Label

from .base import Explanation, View, listify, named_labels
from .characters import decode
from .copies import MAX_PAIR_TEXT, Pair
from .highlights import Mark, marked

_MAX_SHARES_LISTED = 6
_WHY_IT_WON = {
    "decrement": "leads once the furthest neighbours are dropped",
    "nearest": "has the nearest neighbour",
    "distance": "has the least summed distance",
    "prior": "has the most training texts",
    "random": "was drawn at random",
}
_WHY_IT_WON_AFTER_THE_RULE = {
    SettledBy.NEARER_NEIGHBOR: "has the nearer neighbour",
    SettledBy.LARGER_CLASS: "has more training texts",
    SettledBy.FIRST_LABEL: "is the first label in sorted order",
}


@dataclass(frozen=True)
class Neighbor:
    """A training text that voted.

    Attributes
    ----------
    index : int
        Its position in the training set, from 0.
    row : int
        The number under which it is shown.
    label : label, or a list of them
    text, distance
    weight : float
        Its share of the whole vote.
    pair : Pair
        How it compresses together with the query.
    """

    index: int
    row: int
    label: Label | list[Label]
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
    unlisted : int
        The further training texts that voted: those at the same distance as the last neighbour, or
        further copies of the text.
    tie : str or None
        How a tie was broken, if there was one.
    measured_by : str
        The compressor that gave the distances.
    """

    neighbors: tuple[Neighbor, ...] = field(repr=False)
    shares: dict[Label, float]
    unlisted: int
    tie: str | None
    measured_by: str

    def _evidence(self, view: View) -> Iterator[Element]:
        detail, top, limit = view
        yield Line(f"Votes: {_percentages(self.shares)}")
        if self.tie:
            yield Line(self.tie)
        rows = [
            (rank, near.row, f"{near.distance:.4f}", f"{near.weight:.1%}", named_labels(near.label))
            for rank, near in enumerate(self.neighbors, 1)
        ]
        yield TextTable([("neighbour", "row", "distance", "weight", "label"), *rows], ">>>><")
        if self.unlisted:
            rest = dict(self.shares)
            for near in self.neighbors:
                for label in listify(near.label):
                    rest[label] = rest.get(label, 0) - near.weight
            more = counted(self.unlisted, "more training text")
            yield Line(f"Also voting, at an equal distance: {more} ({_percentages(rest)}).")
        if self.neighbors[:top]:
            yield Marked(
                "", [("Highlighted", "for"), (": copied from one text to the other.", None)]
            )
        first_rank: dict[str, int] = {}
        for rank, near in enumerate(self.neighbors[:top], 1):
            yield Heading(
                f"{rank}. {named_labels(near.label)} (row {near.row}, distance {near.distance:.4f})"
            )
            if first_rank.setdefault(near.text, rank) != rank:
                yield Line(f"This is the same text as neighbour {first_rank[near.text]}.")
                continue
            if not near.pair.is_own_parse or self.measured_by != near.pair.compressor:
                level = near.pair.level
                source = self.measured_by + ("" if level is None else f" at level {level}")
                yield Line(f"This is the lz77 parse; the distance came from {source}.")
            passages = near.pair.passages
            here = (Mark(at, at + len(text)) for text, at, _ in passages)
            there = (Mark(at, at + len(text)) for text, _, at in passages)
            texts = (
                marked("text", self.text, here, limit),
                marked("neighbour", near.text, there, limit),
            )
            yield from texts if near.pair.query_first else reversed(texts)
            if detail:
                yield Collapsible(
                    "Literals and references",
                    list(near.pair.listing(full=limit is None)),
                    rank == 1,
                )


def explain_vote(
    model: NCDClassifier, query: bytes, rows: Sequence[int] | None, notes: tuple[str, ...]
) -> VoteExplanation:
    """Explain `model`'s vote on `query`, showing training text i as ``rows[i]``."""
    texts = model.corpus_.texts
    if rows is not None and len(rows) != len(texts):
        raise ValueError(f"training_rows has {len(rows):,} numbers for {len(texts):,} texts")
    votes, classes, several = model.vote([query]), model.classes_.tolist(), is_multilabel(model)
    labels = model.label_sets_ if several else classes
    indices, codes = votes.indices[0].tolist(), votes.codes[0].tolist()
    weights = votes.weights[0] / votes.total_weights[0]
    options = DistanceOptions.of(model)
    # A function has no parse to show, so that of lz77 stands in.
    named = options.compressor if isinstance(options.compressor, str) else None

    @cache
    def pair_with(text: bytes, distance: float) -> Pair:
        parsed = query[:MAX_PAIR_TEXT], text[:MAX_PAIR_TEXT], text_bytes(options.separator)
        query_first = _query_came_first(options, query, text, distance)
        return Pair(*parsed, query_first, named or "lz77", options.level)

    def neighbor(index: int, code: int, distance: float, weight: float) -> Neighbor:
        row, text = index + 1 if rows is None else int(rows[index]), texts[index]
        pair = pair_with(text, distance)
        return Neighbor(index, row, labels[code], decode(text), distance, weight, pair)

    if votes.by_copies[0]:
        notes += ("The text is in the training set, so only its copies there vote.",)
    if model.class_weight is not None:
        notes += ("The weights include the class weights.",)
    if max(len(query), *(len(texts[index]) for index in indices)) > MAX_PAIR_TEXT:
        notes += (f"Only the first {MAX_PAIR_TEXT >> 20} MiB of a text are searched for passages.",)
    (chosen,), (confidences,) = model.labels_of(votes)
    shares = model.shares_of(votes)[0]
    ranked = (-shares).argsort(kind="stable")[: np.count_nonzero(shares)]
    return VoteExplanation(
        text=decode(query),
        prediction=chosen if several else chosen[0],
        confidence=confidences if several else confidences[0],
        notes=notes,
        neighbors=tuple(
            map(neighbor, indices, codes, votes.distances[0].tolist(), weights.tolist())
        ),
        shares={classes[code]: float(shares[code]) for code in ranked},
        unlisted=int(votes.n_voters[0] - np.count_nonzero(votes.weights[0])),
        tie=_tie_in_words(votes, classes, model.tie_break)
        if votes.tied[0] and not several
        else None,
        measured_by=named or "your own compressor",
    )


def _percentages(shares: dict[Label, float]) -> str:
    # What is left of a share once its listed votes are taken away may be a rounding error.
    parts = [f"{label} {share:.0%}" for label, share in shares.items() if share > 1e-9]
    return ", ".join(parts[:_MAX_SHARES_LISTED]) + ", ..." * (len(parts) > _MAX_SHARES_LISTED)


def _query_came_first(options: DistanceOptions, query: bytes, text: bytes, distance: float) -> bool:
    if options.order != "symmetric":
        return options.order == "query-first"
    return options._replace(order="query-first").measure().distance(query, text) <= distance


def _tie_in_words(votes: Votes, labels: list[Label], rule: str) -> str:
    *others, last = (str(labels[code]) for code in votes.class_codes[votes.class_leads])
    winner, step = labels[votes.winners[0]], SettledBy(votes.settled_by[0])
    if step is SettledBy.TIE_BREAK:
        how = f"{winner} {_WHY_IT_WON[rule]}"
    else:
        how = f"a tie remained, and {winner} {_WHY_IT_WON_AFTER_THE_RULE[step]}"
    return f"Tie between {', '.join(others)} and {last}. By the rule '{rule}', {how}."
