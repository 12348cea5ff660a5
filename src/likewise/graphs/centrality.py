"""How central each row is. A graph is a symmetric sparse matrix, or anything else with a product.

Each takes a fixed number of products, so on a hypergraph the time is linear in the incidence matrix.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from likewise.arrays import Array
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.operators import Graph, ones, reciprocal

DAMPING = 0.85
# The error shrinks by the damping at each step.
MAX_ITER, TOLERANCE = 200, 1e-9


def shared_hyperedges(incidence: csr_array) -> Hypergraph:
    """The graph in which two rows are neighbours once for each hyperedge that holds both."""
    return Hypergraph(incidence, np.ones(incidence.shape[1]))


def degree(graph: Graph) -> Array:
    """The number of neighbours; on a hypergraph, Σ over the row's hyperedges of (size - 1).

    >>> degree(shared_hyperedges(csr_array([[1, 0], [1, 1], [1, 1]])))
    array([2., 3., 3.])
    """
    return (graph @ ones(graph).astype(float))[:, 0]


def coverage(graph: Graph) -> Array:
    """Relative coverage: Σ over neighbours u of 1 / degree(u). It is high where others have few neighbours besides."""
    return (graph @ reciprocal(degree(graph))[:, None])[:, 0]


def eigenvector(graph: Graph) -> Array:
    """The leading eigenvector of the adjacency matrix, or of H·Hᵀ, with length 1.

    By Lanczos iteration: on neighbour graphs, 200 steps of power iteration can still be 15° off.
    """
    whole = Hypergraph(graph.incidence, graph.weights, loops=True) if isinstance(graph, Hypergraph) else graph
    size = graph.shape[0]
    if size < 2 or not degree(whole).any():
        return np.full(size, 1 / np.sqrt(max(size, 1)))
    product = LinearOperator(graph.shape, lambda vector: whole @ vector.reshape(size, 1), dtype=float)
    return np.asarray(np.abs(eigsh(product, k=1, which="LA", v0=np.ones(size), tol=1e-8)[1][:, 0]))


def pagerank(graph: Graph) -> Array:
    """Where a random walk spends its time, if it jumps to any row 15% of the time and from every dead end."""
    scale = DAMPING * reciprocal(degree(graph))[:, None]
    rank: Array = np.ones_like(scale) / len(scale)
    for _ in range(MAX_ITER):
        walked = graph @ (scale * rank)
        walked += (1 - walked.sum()) / len(rank)
        moved, rank = np.abs(walked - rank).sum(), walked
        if moved < TOLERANCE:
            break
    return rank[:, 0]


CENTRALITIES = {"degree": degree, "eigenvector": eigenvector, "pagerank": pagerank, "coverage": coverage}
