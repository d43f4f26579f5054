"""Groups of similar texts, and the order in which to label them, by compression distance alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastncd._base.arguments import check_choice, whole_number
from fastncd._base.arrays import Floats, Ints
from fastncd._base.progress import Progress
from fastncd._base.texts import Texts, as_bytes
from fastncd._native import INDEXABLE
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions
from fastncd.grouping.coverage import cover_order, representation
from fastncd.grouping.spectral import cluster
from fastncd.reporting.elements import Element, Line, TextTable
from fastncd.reporting.result import Result
from fastncd.reporting.wording import counted, excerpt

MAX_TEXTS = 500_000
MAX_GROUPS = 2000

_NEIGHBORS = 21
# Neighbours are sought among this many texts at most, which keeps the time linear in the rest.
_LANDMARKS = 40_000
# The index measures this many texts for each search. More would find a few more of the true
# neighbours, and the groups would be no better.
_CANDIDATES = 96
_TYPICAL_TEXTS = 3
_SHOWN_GROUPS = 100


@dataclass(frozen=True, eq=False)
class Grouping(Result):
    """The result of `group`. Printing it shows each group's size and its most typical texts."""

    #: Each text's group. Groups are numbered from 0, the largest first.
    groups: Ints
    #: Each text's rank, from 0: labelling the texts with the lowest ranks teaches most.
    label_order: Ints
    #: The most typical texts of each group, cut short.
    typical: list[list[str]]

    def _elements(self, first_number: int = 0) -> Iterator[Element]:
        rows: list[tuple[object, ...]] = [("Group", "Size", "Most typical texts")]
        sizes = np.bincount(self.groups)
        for number, (first, *others) in enumerate(self.typical[:_SHOWN_GROUPS]):
            rows.append((number + first_number, f"{sizes[number]:,}", first))
            rows += [("", "", text) for text in others]
        yield TextTable(rows, ">><")
        if rest := len(self.typical[_SHOWN_GROUPS:]):
            yield Line(f"Not shown: {counted(rest, 'smaller group')}.")


def group(
    texts: Texts,
    n_groups: int | None = None,
    *,
    compressor: str = "lz77",
    n_jobs: int | None = -1,
    progress: Progress = None,
) -> Grouping:
    """Put each text in a group of similar texts, and rank the texts for labelling.

    The result does not depend on the order of the texts. Texts that differ only in letter case
    count as copies: they share a group, and all but one of them rank last.

    Parameters
    ----------
    texts : collection of str or bytes
    n_groups : int, optional
        By default it is chosen from the data, from 2 to 64.
    compressor : {"lz77", "auto", "gzip", "zlib", "deflate"}
    n_jobs, progress
        As in `cdist`.

    Returns
    -------
    Grouping

    Examples
    --------
    >>> texts = ["disk 1 is full", "disk 2 is full", "disk 3 is full"]
    >>> texts += ["wrong password for ann", "wrong password for bob"]
    >>> found = group(texts)
    >>> found.groups
    array([0, 0, 0, 1, 1])
    >>> sorted(texts[row] for row in found.label_order.argsort()[:2])
    ['disk 1 is full', 'wrong password for bob']
    """
    check_choice("compressor", compressor, INDEXABLE)
    data = as_bytes(texts)
    if len(data) > MAX_TEXTS:
        raise ValueError(f"grouping takes up to {MAX_TEXTS:,} texts, not {len(data):,}")
    folded = list(map(_lower_case, data))
    # Every later step sees the distinct texts in sorted order, whatever the order of the rows.
    rows = np.array(sorted(range(len(data)), key=lambda row: (folded[row], data[row])), np.intp)
    keys = np.array(folded, object)[rows]
    distinct, firsts, copies = np.unique(keys, return_index=True, return_counts=True)
    if len(distinct) < 2:
        raise ValueError(f"grouping takes at least 2 different texts, not {len(distinct)}")
    if n_groups is not None:
        n_groups = whole_number("`n_groups`", n_groups, 1, min(len(distinct), MAX_GROUPS))

    distances, neighbors, sizes = _nearest(distinct.tolist(), compressor, n_jobs, progress)
    clusters = cluster(distances, neighbors, n_groups)
    clusters = np.argsort(np.argsort(-np.bincount(clusters, copies), kind="stable"))[clusters]
    represents = representation(neighbors)
    edges = represents.tocoo()
    in_group = (clusters[edges.row] == clusters[edges.col]) * copies[edges.col]
    typical: list[list[str]] = [[] for _ in range(clusters.max() + 1)]
    for node in np.argsort(-np.bincount(edges.row, in_group), kind="stable"):
        if len(shown := typical[clusters[node]]) < _TYPICAL_TEXTS:
            shown.append(" ".join(excerpt(data[rows[firsts[node]]], 80).split()))

    order = np.r_[rows[firsts][cover_order(represents, copies, sizes)], np.delete(rows, firsts)]
    return Grouping(clusters.repeat(copies)[rows.argsort()], order.argsort(), typical)


def _nearest(
    texts: list[bytes], compressor: str, n_jobs: int | None, progress: Progress
) -> tuple[Floats, Ints, Floats]:
    """The distances and positions of each text's nearest others, and each text's own length."""
    # NCD prefers neighbours of a text's own length, and would make groups by length. CDM does less.
    options = DistanceOptions(compressor, metric="cdm", search="index", candidates=_CANDIDATES)
    count = min(len(texts), _LANDMARKS)
    landmarks, own = np.arange(count) * len(texts) // count, np.full(len(texts), count)
    own[landmarks] = range(count)
    corpus = Corpus([texts[it] for it in landmarks], options, n_jobs=n_jobs)
    k = min(_NEIGHBORS, count - 1)
    distances, neighbors = corpus.kneighbors(texts, k, exclude=own, progress=progress)
    return distances, landmarks[neighbors], np.array(list(map(options.measure().length, texts)))


def _lower_case(text: bytes) -> bytes:
    return text.decode(errors="surrogateescape").lower().encode(errors="surrogateescape")
