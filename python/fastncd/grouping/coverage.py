"""Choosing the texts to label: greedy maximum coverage of the graph of nearest neighbours."""

import heapq

import numpy as np
from scipy.sparse import csr_array, eye

from fastncd._base.arrays import Floats, Ints

# A text represents itself, and each text that has it among this many nearest.
_NEAREST = 12
# Each time that a text is covered, covering it again is worth this share of what it was before.
_DISCOUNT = 0.05


def representation(neighbors: Ints) -> csr_array:
    """A 0/1 matrix whose row i marks the texts that text i represents."""
    n = len(neighbors)
    # Among few texts, the twelfth nearest is no longer a similar one.
    k = min(_NEAREST, round(n**0.5 / 2))
    nearest = csr_array((np.ones(n * k), neighbors[:, :k].ravel(), np.arange(n + 1) * k), (n, n))
    return csr_array(nearest.T + eye(n))


def cover_order(represents: csr_array, copies: Ints, sizes: Floats) -> list[int]:
    """All texts, each in its turn the one that represents most of what is not yet covered.

    A text that says more also teaches more, so its gain grows with the square root of its
    compressed size.
    """
    worth, weights = copies.astype(float), np.sqrt(sizes)
    members = np.split(represents.indices, represents.indptr[1:-1])
    # Gains only fall, so a text whose stale gain is on top needs to be the only one updated.
    heap = sorted(zip((-weights * (represents @ worth)).tolist(), range(len(worth)), strict=True))
    order = []
    while heap:
        _, text = heapq.heappop(heap)
        updated = -float(weights[text] * worth[members[text]].sum()), text
        if heap and updated > heap[0]:
            heapq.heappush(heap, updated)
        else:
            order.append(text)
            worth[members[text]] *= _DISCOUNT
    return order
