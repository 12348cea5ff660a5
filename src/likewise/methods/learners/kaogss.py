"""KAOGSS: labels spread over the K-associated graph of labelled and unlabelled rows (Bertini and Zhao, 2013).

Each row links to its K nearest, unless the two carry different labels. The published form is our reconstruction.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from likewise.arrays import Array
from likewise.graphs.kassociated import purer
from likewise.graphs.knn import Neighbours
from likewise.methods.learners.propagation import spread

# The default form's K, how fast a link fades with distance, and how far labels go; none of them is sensitive.
K, DECAY, KEEP, STEPS = 10, 4.0, 0.9, 40


def associated_links(near: Array, codes: Array, k: int) -> tuple[Array, Array]:
    """The row and the rank of each link. `codes` are the rows' classes, -1 where unknown."""
    own, other = codes[:, None], codes[near[:, :k]]
    rows, ranks = np.nonzero((own < 0) | (other < 0) | (own == other))
    return rows, ranks


def spread_labels(found: Neighbours, codes: Array, seeds: Array) -> Array:
    """Rows × classes: the mass that reaches each row from `seeds`, over links that weigh exp(-4 · d² / d²ₖ)."""
    rows, ranks = associated_links(found.rows, codes, K)
    reach = found.distances[:, :K].max(axis=1, initial=1e-12)
    weights = np.exp(-DECAY * found.distances[rows, ranks] / reach[rows])
    links = csr_array((weights, (rows, found.rows[rows, ranks])), shape=(len(codes), len(codes)))
    return spread(links + links.T, seeds, KEEP, STEPS)


def cut_labels(found: Neighbours, codes: Array) -> tuple[Array, Array]:
    """Each row's class (-1 if no label reaches it) and its component's purity, raising K until all have a class.

    Links join components, short ones between busy rows first, and never across classes. A component replaces those
    inside it if it is as pure as each of them.
    """
    size, distances = len(codes), np.sqrt(found.distances)
    classes, purity = codes.copy(), np.zeros(size)
    for k in range(1, found.rows.shape[1] + 1):
        rows, ranks = associated_links(found.rows, codes, k)
        others = found.rows[rows, ranks]
        degrees = np.bincount(np.r_[rows, others], minlength=size)
        costs = distances[rows, ranks] / (distances[:, 0].mean() or 1) - np.log(
            np.minimum(degrees[rows], degrees[others])
        )
        offered = _flooded(rows, others, costs, codes)
        inside = offered[rows] == offered[others]
        part = _components(rows[inside], others[inside], size)
        share = np.bincount(part[rows[inside]], minlength=part.max() + 1) / (k * np.bincount(part))
        taken = (offered >= 0) & (purer(part, share, purity) | (classes < 0))
        classes[taken], purity[taken] = offered[taken], share[part[taken]]
        if (classes >= 0).all():
            break
    return classes, purity


def _flooded(rows: Array, others: Array, costs: Array, codes: Array) -> Array:
    """Each row's class once links have joined in order of cost, but never two classes.

    That is the minimum spanning tree in which one more vertex holds all labelled rows at the least cost.
    """
    size, labelled = len(codes), np.flatnonzero(codes >= 0)
    order = np.r_[np.ones(len(labelled)), 2 + costs.argsort(kind="stable").argsort()]
    ends = np.r_[np.full(len(labelled), size), rows].astype(np.int32), np.r_[labelled, others].astype(np.int32)
    tree = minimum_spanning_tree(csr_array((order, ends), shape=(size + 1, size + 1)))
    part = connected_components(csr_array(tree)[:size, :size], directed=False)[1]
    by_part = np.full(size, -1)
    by_part[part[labelled]] = codes[labelled]
    return np.asarray(by_part[part])


def _components(rows: Array, others: Array, size: int) -> Array:
    links = csr_array((np.ones(len(rows), bool), (rows, others)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1])
