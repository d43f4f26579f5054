"""Spectral clustering of the graph of nearest neighbours."""

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, diags, eye
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from fastncd._base.arrays import Floats, Ints

# Without a given number of groups, the one of these that has the highest modularity is taken.
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64)
# The embedding has this many dimensions more than there are groups, up to the second number.
_SPARE_DIMENSIONS, _MAX_DIMENSIONS = 10, 160
# Each dimension is scaled as by a lazy random walk of this many steps, which fades the spare ones.
_WALK_STEPS = 20


def cluster(distances: Floats, neighbors: Ints, n_groups: int | None) -> Ints:
    """Each text's cluster, from its nearest neighbours and the distances to them."""
    graph = _graph(distances, neighbors)
    counts = [n_groups] if n_groups else [it for it in _COUNTS if it <= max(len(neighbors) / 2, 2)]
    # Sums that are split among threads would round differently with the number of threads.
    with threadpool_limits(1):
        embedding = _embedding(graph, min(counts[-1] + _SPARE_DIMENSIONS, _MAX_DIMENSIONS))
        partitions = (_k_means(embedding, count) for count in counts)
        return max(partitions, key=lambda clusters: _modularity(graph, clusters))


def _graph(distances: Floats, neighbors: Ints) -> csr_array:
    """Symmetric weights. A neighbour weighs as much as it is nearer than the furthest one."""
    n, k = neighbors.shape
    weights = normalize(distances[:, -1:] - distances + 1e-6, "l1")
    # A hub, which is near to many texts, says little about each of them.
    popularity = np.bincount(neighbors.ravel(), weights.ravel())
    weights /= popularity[popularity > 0].mean() + popularity[neighbors]
    directed = csr_array((weights.ravel(), neighbors.ravel(), np.arange(n + 1) * k), (n, n))
    return directed + directed.T


def _embedding(graph: csr_array, dimensions: int) -> Floats:
    """The diffusion map, from a fixed number of subspace iterations.

    The top eigenvalues of such a graph lie close together, and repeat if it is disconnected. An
    exact solver is then slow or fails, and k-means needs only the space that they roughly span.
    """
    n, scale = graph.shape[0], diags(graph.sum(axis=1) ** -0.5)
    walk = csr_array((scale @ graph @ scale + eye(n)) / 2, dtype=np.float32)
    shape = n, min(n, dimensions + _SPARE_DIMENSIONS)
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(8):
        for _ in range(10):
            basis = walk @ basis
        basis = qr(basis, mode="economic", overwrite_a=True)[0]
    values, vectors = np.linalg.eigh(basis.T @ (walk @ basis))
    # The floor keeps the texts of a tight cluster apart, in case that cluster has to be split.
    scales = np.maximum(values**_WALK_STEPS, 1e-2)
    embedding: Floats = basis @ (vectors * scales)[:, ::-1][:, :dimensions]
    return embedding


def _k_means(embedding: Floats, count: int) -> Ints:
    points = normalize(embedding[:, : count + _SPARE_DIMENSIONS])
    tries = int(np.clip(500_000 // (count * len(points)), 1, 10))
    clusters = KMeans(count, n_init=tries, max_iter=50, random_state=0).fit_predict(points)
    return np.unique(clusters, return_inverse=True)[1]


def _modularity(graph: csr_array, clusters: Ints) -> float:
    """The share of the weight that lies within clusters, less the share that chance would give."""
    edges = graph.tocoo()
    shares, sources = edges.data / edges.data.sum(), clusters[edges.row]
    by_chance = np.square(np.bincount(sources, shares)).sum()
    return float(shares[sources == clusters[edges.col]].sum() - by_chance)
