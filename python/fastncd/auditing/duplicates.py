"""Finding the rows that repeat another row, in their own set or from training into test.

Texts that differ only in case, spacing or punctuation are found by their fingerprints, as
``compare`` and ``classify`` find them, and score 1. The index then finds edited copies among the
remaining texts, which score below 1.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastncd._base.arrays import Ints
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions
from fastncd.distance.pairwise import ncd
from fastncd.scoring.duplicates import normalized

#: Edited copies are listed from this similarity up: about one word in ten is changed.
MIN_SIMILARITY = 0.8
_MAX_SIMILARITY_IF_EDITED = 0.99
# Beyond this distance, not even a very short text reaches `MIN_SIMILARITY`.
_MAX_DISTANCE = 0.5
_NEIGHBORS = 3
# A copy shares most of its grams with the original, so a short list of candidates finds it.
_INDEX = DistanceOptions(compressor="lz77", search="index", candidates=16)


class Match(NamedTuple):
    """The position of a text, that of the text it repeats, and how alike the two are."""

    position: int
    other: int
    similarity: float


class DuplicateFinder:
    """The distinct texts of one set, indexed. Duplicates share a number in `groups`."""

    def __init__(self, texts: list[bytes], groups: Ints, n_jobs: int | None) -> None:
        self._groups = groups.tolist()
        self._firsts = np.sort(np.unique(groups, return_index=True)[1]).tolist()
        self._first_of = {self._groups[position]: position for position in self._firsts}
        distinct = [normalized(texts[position]) for position in self._firsts]
        self._corpus = Corpus(distinct, _INDEX, n_jobs=n_jobs)

    def within(self, progress: Callable[[int, int], object]) -> list[Match]:
        """For each text that repeats an earlier one of this set, its best match."""
        best: dict[int, Match] = {}
        for query, found, similarity in self._edited_copies(self, progress):
            earlier, later = sorted((query, found))
            if later not in best or similarity > best[later].similarity:
                best[later] = Match(later, earlier, similarity)
        for position, group in enumerate(self._groups):
            if (first := self._first_of[group]) != position:
                best[position] = Match(position, first, 1.0)
        return list(best.values())

    def repeated_in(
        self, other: "DuplicateFinder", progress: Callable[[int, int], object]
    ) -> list[Match]:
        """For each text of `other` that repeats one of this set, its best match."""
        best = {group: (first, 1.0) for group, first in self._first_of.items()}
        for query, found, similarity in self._edited_copies(other, progress):
            best.setdefault(other._groups[query], (found, similarity))
        rows = enumerate(other._groups)
        return [Match(position, *best[group]) for position, group in rows if group in best]

    def _edited_copies(
        self, queries: "DuplicateFinder", progress: Callable[[int, int], object]
    ) -> Iterator[Match]:
        """The close neighbours in this set of each distinct text of `queries`, nearest first."""
        texts, same_set = queries._corpus.texts, queries is self
        k = min(_NEIGHBORS, len(self._corpus) - same_set)
        if not k:
            return
        itself = np.arange(len(texts)) if same_set else None
        distances, indices = self._corpus.kneighbors(texts, k, exclude=itself, progress=progress)
        for query in np.flatnonzero(distances[:, 0] < _MAX_DISTANCE).tolist():
            # A text's distance to itself is above 0, and the shorter the text, the more so.
            highest = 1 - ncd(texts[query], texts[query], compressor="lz77")
            for distance, index in zip(distances[query].tolist(), indices[query], strict=True):
                # A repeated phrase compresses like the phrase itself, so lengths must agree too.
                sizes = len(texts[query]), len(self._corpus.texts[index])
                overlap = 2 * min(sizes) / sum(sizes)
                similarity = min((1 - distance) / highest, overlap, _MAX_SIMILARITY_IF_EDITED)
                if similarity >= MIN_SIMILARITY:
                    yield Match(queries._firsts[query], self._firsts[index], similarity)
