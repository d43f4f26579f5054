"""Clustering texts with SciPy, from the distance of every pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from fastncd._base.arguments import check_choice
from fastncd._base.texts import Texts, as_bytes
from fastncd.distance.pairwise import cdist

# SciPy's other linkages assume Euclidean distances.
LINKAGES = ("average", "complete", "single", "weighted")
#: Time and memory grow with the square of the leaves: this many take 100 million pairs and 1.2 GB.
MAX_LEAVES = 10_000
#: Every leaf keeps a line of readable height, so this many make a picture four metres tall.
MAX_DRAWN_LEAVES = 1000


@dataclass(frozen=True)
class Tree:
    """Clustered texts. Leaf i has the name ``names[i]``."""

    names: list[str]
    #: SciPy's linkage matrix. Row j joins two nodes into the node ``len(names) + j``.
    merges: NDArray[np.float64]
    #: The distances between the leaves, in SciPy's condensed form.
    distances: NDArray[np.float64]


def build_tree(
    texts: Texts, names: Sequence[str], *, linkage: str = "average", **options: Any
) -> Tree:
    """Cluster `texts`. The `options` are those of `fastncd.cdist`; the distance is symmetric."""
    check_choice("linkage", linkage, LINKAGES)
    data = as_bytes(texts)
    if not 2 <= len(data) <= MAX_LEAVES:
        raise ValueError(f"a tree takes from 2 to {MAX_LEAVES:,} texts, not {len(data):,}")
    # SciPy breaks ties by position, so sorting makes the tree independent of the rows' order.
    leaves = sorted(zip(data, names, strict=True))
    distances = _condensed(cdist([text for text, _ in leaves], **options))
    return Tree([name for _, name in leaves], hierarchy.linkage(distances, linkage), distances)


def _condensed(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """The smaller of each pair's two distances.

    These are the numbers of ``order="symmetric"``, which would measure every pair twice here.
    """
    condensed = np.empty(len(matrix) * (len(matrix) - 1) // 2)
    end = 0
    for row in range(len(matrix) - 1):
        start, end = end, end + len(matrix) - row - 1
        np.minimum(matrix[row, row + 1 :], matrix[row + 1 :, row], out=condensed[start:end])
    # A real compressor can give a distance just below zero, which a branch cannot have.
    return np.maximum(condensed, 0, out=condensed)
