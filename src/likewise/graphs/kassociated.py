"""K-associated graphs and the optimal graph (Bertini, Zhao, Motta and Lopes, Information Sciences 181, 2011).

In the K-associated graph each row links to those of its K nearest that share its class. A component's purity is its
mean degree, in and out, over 2K. The optimal graph keeps each component at the K where it was purest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from likewise.arrays import Array
from likewise.files.codec import stored

# K rises no further than this; on real tables the share of links falls long before.
MAX_K = 30


@stored("component", "k", "purity", "last_k")
@dataclass(frozen=True)
class OptimalGraph:
    """Each row's component (numbered from 0), that component's K and its purity, and the last K that was tried."""

    component: Array
    k: Array
    purity: Array
    last_k: int


def optimal_graph(near: Array, codes: Array) -> OptimalGraph:
    """From each row's nearest other rows, nearest first, and each row's class.

    A component replaces the kept ones inside it if it is at least as pure as each of them. K stops rising after
    the first K at which links / K falls, or where `near` ends.

    >>> near = np.array([[1, 2], [0, 2], [1, 0], [4, 2], [3, 2]])
    >>> graph = optimal_graph(near, np.array([0, 0, 0, 1, 1]))
    >>> graph.k, graph.purity
    (array([2, 2, 2, 1, 1]), array([1., 1., 1., 1., 1.]))
    """
    rows = len(codes)
    component, best_k, purity = np.arange(rows), np.ones(rows, np.int64), np.zeros(rows)
    part, out_degree = np.arange(rows), np.zeros(rows)
    k, links_per_k = 0, 0.0
    for k in range(1, min(near.shape[1], MAX_K) + 1):
        linked = codes[near[:, k - 1]] == codes
        part = _merged(part, np.flatnonzero(linked), near[linked, k - 1])
        out_degree += linked
        offered = np.bincount(part, out_degree) / (k * np.bincount(part))
        taken = purer(part, offered, purity)
        component[taken], best_k[taken], purity[taken] = k * rows + part[taken], k, offered[part[taken]]
        if out_degree.sum() / k < links_per_k:
            break
        links_per_k = out_degree.sum() / k
    return OptimalGraph(np.unique(component, return_inverse=True)[1], best_k, purity, k)


def purer(part: Array, offered: Array, kept: Array) -> Array:
    """Whether each row's new component, of purity `offered[part]`, is as pure as all that its rows have `kept`."""
    purest_inside = np.zeros(len(offered))
    np.maximum.at(purest_inside, part, kept)
    return np.asarray((offered >= purest_inside)[part])


def _merged(part: Array, sources: Array, targets: Array) -> Array:
    """Each row's weak component, once links from `sources` to `targets` are added to the components `part`."""
    count = int(part.max(initial=-1)) + 1
    links = coo_array((np.ones(len(sources), bool), (part[sources], part[targets])), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1][part])


def vote_weights(k: Array, purity: Array, ranks: Array | None = None) -> Array:
    """The KAOG rule, from the K and the purity of each query's neighbours (queries × neighbours, nearest first).

    The neighbour of rank r votes purity / K if r ≤ K. With no vote, the nearest decides.
    `ranks` counts from 0, and lets neighbours that are equally far share one.

    >>> vote_weights(np.array([[1, 1, 4]]), np.array([[0.5, 1.0, 1.0]]))
    array([[0.5 , 0.  , 0.25]])
    """
    ranks = np.arange(k.shape[1]) if ranks is None else ranks
    weights = (ranks < k) * purity / k
    return np.asarray(weights + ((ranks == 0) & ~weights.any(axis=1, keepdims=True)))


def class_votes(codes: Array, weights: Array, classes: int) -> Array:
    """Queries × classes: the summed weights of each query's neighbours, whose classes are `codes`."""
    cells = np.arange(len(codes))[:, None] * classes + codes
    return np.bincount(cells.ravel(), weights.ravel(), len(codes) * classes).reshape(len(codes), classes)
