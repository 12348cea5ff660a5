"""A row's class from an attribute graph: by AODE (Webb, Boughton and Wang, 2005), or by AbDG's published rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.operators import normalise_rows

# In the published rule, the vertices' part of the score; the edges have the rest.
VERTEX_PART = 0.2


def class_prior(graph: AttributeGraph) -> Array:
    """π, with a pseudo-count of ½."""
    return normalise_rows(graph.class_counts + 0.5)


def vertex_likelihoods(graph: AttributeGraph) -> Array:
    """Vertices × classes: P(v | c) = (n_cv + 1/V) / (n_c + 1), where the vertex's column has V of them.

    In a set or text, n_c counts members, and each class has a pseudo-count of √V, spread as they are in all classes.
    """
    owners, counts, sizes = graph.vertices.owners, graph.vertex_counts, graph.vertices.sizes
    single = (counts + 1 / sizes[owners, None]) / (graph.class_counts + 1)
    for at, attribute in enumerate(graph.vertices.attributes):
        if attribute.several:
            own, pseudo_count = graph.attribute_counts(at), np.sqrt(attribute.size)
            marginal = normalise_rows(own.sum(axis=1) + 1e-9)[:, None]
            single[owners == at] = (own + pseudo_count * marginal) / (own.sum(axis=0) + pseudo_count)
    return np.asarray(single)


@dataclass(frozen=True, eq=False)
class AODE:
    """Averaged one-dependence estimators: Σ over a row's vertices v of π · P(v|c) · Π over the others u of P(u|v,c).

    In a "chain", P(u|c) stands in where u and v have no edge.
    """

    graph: AttributeGraph
    shape: str = "complete"

    @cached_property
    def lifts(self) -> Array:
        """Vertices × classes: log P(v | c) / P(v). It is 0 for a vertex that no counted row has."""
        single = vertex_likelihoods(self.graph)
        lifts = np.log(single / (single @ class_prior(self.graph))[:, None])
        return np.asarray(lifts * self.graph.vertex_counts.any(axis=1, keepdims=True), np.float32)

    @cached_property
    def _logs(self) -> Array:
        """Super-parent × child × classes: log P(u|v,c), and log π · P(v|c) where u is v. The last is "no vertex"."""
        graph, ends = self.graph, np.arange(len(self.graph.ends))
        single, counts = vertex_likelihoods(graph)[graph.ends], graph.vertex_counts[graph.ends]
        logs = np.zeros((len(ends) + 1, len(ends) + 1, graph.classes), np.float32)
        logs[:-1, :-1] = np.log(((graph.edge_counts + single) / (counts[:, None] + 1)).astype(np.float32))
        if self.shape == "chain":
            place = np.searchsorted(graph.joined, graph.vertices.owners[graph.ends])
            parents, children = np.nonzero(np.abs(place - place[:, None]) > 1)
            logs[parents, children] = np.log(single)[children]
        logs[ends, ends] = np.log(class_prior(graph) * single)
        return logs

    @cached_property
    def _seen(self) -> Array:
        return np.asarray(np.r_[self.graph.vertex_counts[self.graph.ends].any(axis=1), False])

    def joined(self, codes: Array) -> Array:
        """Rows × classes: P(class) from the joined attributes, or π where a row has none of their vertices."""
        ends, side = self.graph.end_codes(codes), len(self._logs)
        ends[~self._seen[ends]] = side - 1
        rows, width = ends.shape
        terms = np.empty((width, rows, self.graph.classes), np.float32)
        starts = np.arange(rows + 1, dtype=np.int32) * np.int32(width)
        edges = csr_array((np.ones(ends.size, np.float32), np.zeros(ends.size, np.int32), starts), (rows, side * side))
        for at in range(width):
            np.add(ends, ends[:, at, None] * np.int32(side), out=edges.indices.reshape(ends.shape))
            terms[at] = edges @ self._logs.reshape(side * side, -1)
        terms[side - 1 == ends.T] = -np.inf
        terms -= terms.max(axis=0, initial=-1e30).max(axis=1, keepdims=True).repeat(self.graph.classes, axis=1)
        total = np.exp(terms.clip(-80, out=terms), out=terms).sum(axis=0)
        total[(ends == side - 1).all(axis=1)] = class_prior(self.graph)
        return normalise_rows(total)

    def alone(self, incidence: csr_array) -> Array:
        """Rows × classes: the summed lifts of the vertices that have no edges."""
        return np.asarray(incidence @ self._lone_lifts)

    @cached_property
    def _lone_lifts(self) -> Array:
        lifts = self.lifts.copy()
        lifts[self.graph.ends] = 0
        return lifts


def published_scores(graph: AttributeGraph, codes: Array, incidence: csr_array, shape: str) -> Array:
    """Rows × classes: 0.2 · normalised(π · Π Γ/π) + 0.8 · normalised(Σ Δ) over each row's subgraph.

    A "chain" has edges between adjacent attributes, and a "complete" graph between all.
    """
    prior, counts = class_prior(graph), graph.vertex_counts
    gamma = (counts + prior) / (counts.sum(axis=1, keepdims=True) + 1)
    by_vertices = softmax(np.log(prior) + incidence @ np.log(gamma / prior), axis=1)
    delta = np.pad(normalise_rows(graph.edge_counts), ((0, 1), (0, 1), (0, 0)))
    ends, by_edges = graph.end_codes(codes), np.zeros_like(by_vertices)
    for at in range(ends.shape[1] - 1):
        others = ends[:, at + 1 : at + 2] if shape == "chain" else ends[:, at + 1 :]
        by_edges += delta[ends[:, at, None], others].sum(axis=1)
    return normalise_rows(VERTEX_PART * by_vertices + (1 - VERTEX_PART) * normalise_rows(by_edges))
