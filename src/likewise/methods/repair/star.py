"""The part of the attribute graph that predicts one column: the edges from its vertices to those of its partners.

    posterior(k) ∝ prior(k) · exp(sharpness · Σ_b weight(b) · log(P(k | b's vertex) / prior(k)))

The weights are the partners' mutual information with the column, and sum to one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array, blocks
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.vertices import Attribute, Vertices
from likewise.methods.repair.cells import Cells, Variable
from likewise.table.columns import Categories

# More partners than this add time and no accuracy.
MOST_PARTNERS = 40
# Rows, and vertices of each choice, that suffice to find a column's partners in a wide table.
SCOUTED_ROWS, SCOUTED_VERTICES = 1000, 4
# An edge's counts are smoothed by this many rows drawn from the prior.
PRIOR_ROWS = 2
# A partner tells something if its information is this many standard deviations above chance.
TELLING = 3


def choose_partners(cells: Cells) -> list[Array]:
    """For each variable the others that it is predicted from: in a wide table, the most correlated."""
    count = len(cells.variables)
    if count <= MOST_PARTNERS + 1:
        return [np.delete(np.arange(count), at) for at in range(count)]
    scouted = cells.take(slice(None, None, -(-len(cells) // SCOUTED_ROWS)))
    parts = [_directions(variable, scouted.values[:, at]) for at, variable in enumerate(cells.variables)]
    starts, directions = np.cumsum([0, *map(len, parts)]), np.concatenate(parts)
    partners: list[Array] = []
    for block in blocks(count, len(directions), 1 << 21):
        squared = (directions[starts[block.start] : starts[block.stop]] @ directions.T) ** 2
        squared = np.maximum.reduceat(squared, starts[block] - starts[block.start], axis=0)
        squared = np.maximum.reduceat(squared, starts[:-1], axis=1)
        squared[np.arange(len(squared)), np.arange(count)[block]] = -1
        partners += list(np.sort(np.argpartition(-squared, MOST_PARTNERS, axis=1)[:, :MOST_PARTNERS], axis=1))
    return partners


def _directions(variable: Variable, values: Array) -> Array:
    """Centred unit vectors over the rows: one for an ordered variable, one for each common level of another."""
    lit = variable.vertices(values)
    raw = lit[None] if variable.is_ordered else lit == np.arange(min(variable.size, SCOUTED_VERTICES))[:, None]
    known = lit >= 0
    centred = (raw - (raw @ known.astype(float) / max(known.sum(), 1))[:, None]) * known
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9), np.float32)


@dataclass(frozen=True, eq=False)
class Star:
    """An attribute graph over the `partners`, whose classes are the vertices of the predicted column.

    In the methods, `lit` is rows × partners, and `own` each row's vertex if the row was counted, else -1.
    """

    partners: Array
    graph: AttributeGraph
    information: Array

    @classmethod
    def fit(cls, variables: tuple[Variable, ...], lit: Array, at: int, partners: Array) -> Self:
        """From the vertices that all variables light."""
        vertices = Vertices(tuple(Attribute(variables[other].name, variables[other].size) for other in partners))
        columns = [Categories(variables[other].name, lit[:, other], ()) for other in partners]
        graph = AttributeGraph.empty(vertices, variables[at].size, partners[:0])
        if not len(partners):
            graph.class_counts[:] = np.bincount(lit[:, at] + 1, minlength=graph.classes + 1)[1:]
            return cls(partners, graph, np.zeros(0))
        graph = graph.counted(columns, lit[:, at])
        rows = np.bincount(vertices.owners, graph.vertex_counts.sum(axis=1))
        return cls(partners, graph, graph.information().clip(0) / rows.clip(1))

    @property
    def weights(self) -> Array:
        return np.asarray(self.information / (self.information.sum() or 1), np.float32)

    @property
    def telling(self) -> Array:
        """Which partners tell more than chance would. Twice the information in all rows is chi-squared."""
        freedom = self.graph.vertices.sizes * (self.graph.classes - 1)
        return np.asarray(self.information * self.graph.class_counts.sum() > TELLING * np.sqrt(freedom / 2))

    def prior(self, own: Array) -> Array:
        counts = self.graph.class_counts + 0.5 - (own[:, None] == np.arange(self.graph.classes))
        return np.asarray(counts / counts.sum(axis=1, keepdims=True), np.float32)

    def evidence(self, lit: Array, own: Array) -> Array:
        """Rows × vertices: the weighted mean of the log ratios, with each counted row left out."""
        counts, counted = self.graph.vertex_counts, np.flatnonzero(own >= 0)
        ends, weights = self._ends(lit)
        prior = self.prior(np.array([-1]))[0]
        smoothed, rows = counts + PRIOR_ROWS * prior, counts.sum(axis=1) + PRIOR_ROWS
        total = np.einsum("rp,rpk->rk", weights, np.log(smoothed / prior).astype(np.float32)[ends])
        total -= (weights * np.log(rows[ends] - (own >= 0)[:, None])).sum(axis=1, keepdims=True)
        # Leaving a row out changes only the ratio of its own vertex.
        edges, own_prior = counts[ends[counted], own[counted, None]], self.prior(own[counted])
        own_prior = own_prior[np.arange(len(counted)), own[counted], None]
        change = ((edges - 1).clip(0) / own_prior + PRIOR_ROWS) / (edges / prior[own[counted], None] + PRIOR_ROWS)
        total[counted, own[counted]] += (weights[counted] * np.log(change)).sum(axis=1)
        return np.asarray(total)

    def support(self, lit: Array, vertices: Array) -> Array:
        """Rows × partners: each partner's term in the evidence for the given vertices."""
        counts, (ends, weights) = self.graph.vertex_counts, self._ends(lit)
        prior = self.prior(np.array([-1]))[0]
        ratios = (counts / prior + PRIOR_ROWS) / (counts.sum(axis=1, keepdims=True) + PRIOR_ROWS)
        return np.asarray(weights * np.log(ratios[ends, vertices[:, None]]))

    def _ends(self, lit: Array) -> tuple[Array, Array]:
        return lit.clip(0) + self.graph.vertices.starts, (lit >= 0) * self.weights
