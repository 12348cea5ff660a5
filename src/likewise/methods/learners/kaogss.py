"""KAOGSS: labels spread over the K-associated graph of labelled and unlabelled rows (Bertini and Zhao, 2013).

Each row links to its K nearest, unless the two carry different labels. The published form is our reconstruction.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from likewise.arrays import Array
from likewise.graphs.kassociated import purer
from likewise.graphs.search import Neighbours
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner, NodeScores, log_distribution, or_priors, transductive_fit
from likewise.methods.learners.propagation import mass_normalised, spread
from likewise.methods.validation import Folds
from likewise.table.target import Target

# The default form's K, how fast a link fades with distance, and how far labels go; none of them is sensitive.
K, DECAY, DAMPING, STEPS = 10, 4.0, 0.9, 40


def associated_links(near: Array, codes: Array, k: int) -> tuple[Array, Array]:
    """The row and the rank of each link. `codes` are the rows' classes, -1 where unknown."""
    own, other = codes[:, None], codes[near[:, :k]]
    rows, ranks = np.nonzero((own < 0) | (other < 0) | (own == other))
    return rows, ranks


def spread_labels(
    found: Neighbours, codes: Array, seeds: Array, k: int = K, steps: int = STEPS, damping: float = DAMPING
) -> Array:
    """Rows × classes: the mass that reaches each row from `seeds`, over links that weigh exp(-4 · d² / d²ₖ)."""
    rows, ranks = associated_links(found.rows, codes, k)
    farthest = found.distances[:, :k].max(axis=1, initial=1e-12)
    weights = np.exp(-DECAY * found.distances[rows, ranks] / farthest[rows])
    links = csr_array((weights, (rows, found.rows[rows, ranks])), shape=(len(codes), len(codes)))
    return spread(links + links.T, seeds, steps, damping)


def cut_labels(found: Neighbours, codes: Array) -> tuple[Array, Array]:
    """Each row's class (-1 if no label reaches it) and its component's purity, raising K until all have a class.

    Links join components, short ones between rows of high degree first, and never across classes. A component
    replaces those inside it if it is as pure as each of them.
    """
    size, distances = len(codes), np.sqrt(found.distances)
    classes, purity = codes.copy(), np.zeros(size)
    for k in range(1, found.rows.shape[1] + 1):
        rows, ranks = associated_links(found.rows, codes, k)
        others = found.rows[rows, ranks]
        degrees = np.bincount(np.r_[rows, others], minlength=size)
        lengths = distances[rows, ranks] / (distances[:, 0].mean() or 1)
        costs = lengths - np.log(np.minimum(degrees[rows], degrees[others]))
        offered = _spanning_forest_classes(rows, others, costs, codes)
        inside = offered[rows] == offered[others]
        part = _components(rows[inside], others[inside], size)
        share = np.bincount(part[rows[inside]], minlength=part.max() + 1) / (k * np.bincount(part))
        taken = (offered >= 0) & (purer(part, share, purity) | (classes < 0))
        classes[taken], purity[taken] = offered[taken], share[part[taken]]
        if (classes >= 0).all():
            break
    return classes, purity


def _spanning_forest_classes(rows: Array, others: Array, costs: Array, codes: Array) -> Array:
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


@dataclass(frozen=True)
class Kaogss(Learner):
    """Identical rows are one vertex, whose label is the commonest of theirs."""

    form: str = "default"
    n_neighbors: int = K
    steps: int = STEPS
    damping: float = DAMPING

    whole_table: ClassVar[bool] = True

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        mass = self._mass(views, target)
        model = NodeScores(or_priors(log_distribution(views.node_means(mass)), target.priors))
        out_of_fold = folds.map(lambda rest, rows: log_distribution(self._mass(views, rest)[rows]))
        return transductive_fit(model, out_of_fold, log_distribution(mass))

    def _mass(self, views: Views, target: Target) -> Array:
        knn = views.knn
        seeds = knn.membership.T @ target.one_hot()
        codes = np.where(seeds.any(axis=1), seeds.argmax(axis=1), -1)
        if self.form == "published":
            classes, purity = cut_labels(knn.neighbours, codes)
            # Purity orders the rows by confidence; the other classes' mass is only there to be outweighed.
            mass = (classes >= 0)[:, None] * np.exp(1 + purity[:, None]) ** Target(classes, target.classes).one_hot()
        else:
            mass = spread_labels(knn.neighbours, codes, seeds, self.n_neighbors, self.steps, self.damping)
            mass = mass_normalised(mass, target.priors)
        return np.asarray(mass[knn.node_of])
