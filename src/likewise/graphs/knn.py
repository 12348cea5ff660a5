"""The nearest neighbours of rows, and their graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from likewise.arrays import Array, first_positions
from likewise.features.distances import Embedded, as_points, as_queries
from likewise.features.encoders import Points
from likewise.files.codec import INLINE, stored
from likewise.graphs.operators import normalise_rows, random_walk
from likewise.graphs.search import Index, Neighbours

# The longest point is this many steps long, so that no squared distance passes 2²⁴, float32's last exact whole number.
GRID_STEPS = 2000
# Squared distances that differ by less than this share of the query's squared length differ only by rounding.
ROUNDING = 2e-6
NEIGHBOURS = 20
# A neighbour weighs exp(-DECAY · d² / d²ₖ): local scaling (Zelnik-Manor and Perona, 2004), which adapts to the density.
DECAY = 4.0


class GridIndex:
    """An index whose answer to a query never depends on the other queries, however many points are equally far.

    Coordinates are rounded to whole multiples of a small step. Distances are then exact in float32, in whichever
    order a matrix product adds their terms.
    """

    def __init__(self, points: Array) -> None:
        self._step = np.float32(np.linalg.norm(points, axis=1).max() / GRID_STEPS or 1)
        self._index = Index(np.rint(points / self._step), queries=10 * len(points))

    def search(self, queries: Array, k: int) -> Neighbours:
        found = self._index.search(np.rint(queries / self._step), k)
        return Neighbours(found.rows, found.distances * self._step**2)


def nearest(points: Array, queries: Array, k: int) -> Neighbours:
    """Each query's `k` nearest points."""
    return Index(points, len(queries)).search(queries, k)


def nearest_others(points: Array, k: int) -> Neighbours:
    """Each point's `k` nearest other points."""
    return without_own(nearest(points, points, k + 1), np.arange(len(points)))


def without_own(found: Neighbours, own: Array) -> Neighbours:
    """One neighbour fewer for each query: the point `own` if it was found, else the farthest."""
    dropped = found.rows == own[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    shape = len(own), found.rows.shape[1] - 1
    return Neighbours(found.rows[~dropped].reshape(shape), found.distances[~dropped].reshape(shape))


@stored(rows=INLINE)
@dataclass(frozen=True, eq=False)
class MixedIndex:
    """Rows to search among under HEOM or HVDM. What a query finds does not depend on the other queries."""

    rows: Embedded

    def search(self, queries: Embedded, k: int) -> Neighbours:
        """Rows that are equally far have exactly equal distances, and come in their own order."""
        shape = len(queries), min(k, len(self.rows))
        found = Neighbours(np.empty(shape, np.int64), np.empty(shape, np.float32))
        unusual = np.asarray(queries.empty[:, ~self._has_gaps].any(axis=1))
        for chosen, every_column in ((~unusual, False), (unusual, True)):
            if chosen.any():
                search = self._for_any_gaps if every_column else self._for_usual_gaps
                part = search.nearest(queries if chosen.all() else queries.take(chosen), k)
                found.rows[chosen], found.distances[chosen] = part.rows, part.distances
        return found

    @cached_property
    def _has_gaps(self) -> Array:
        return np.asarray(self.rows.empty.any(axis=0))

    @cached_property
    def _for_usual_gaps(self) -> "_Search":
        """A column with empty cells costs two more coordinates, so the others do without until a query needs them."""
        return _Search(self.rows, np.flatnonzero(self._has_gaps))

    @cached_property
    def _for_any_gaps(self) -> "_Search":
        return _Search(self.rows, np.arange(len(self._has_gaps)))


class _Search:
    def __init__(self, rows: Embedded, gaps: Array) -> None:
        points, self._constant = as_points(rows, gaps)
        self._gaps, self._index = gaps, Index(points, queries=len(points))

    def nearest(self, queries: Embedded, k: int) -> Neighbours:
        points, excess = as_queries(queries, self._gaps, self._constant)
        found = self._index.search(points, k)
        tolerance = ROUNDING * (np.einsum("ij,ij->i", points, points)[:, None] + found.distances)
        ranks = tied_ranks(found.distances, tolerance[:, 1:])
        distances = np.take_along_axis(found.distances, ranks, axis=1) - excess[:, None]
        rows = np.sort(ranks << 40 | found.rows, axis=1) & (1 << 40) - 1
        return Neighbours(rows, np.where(distances > tolerance[:, :1], distances, 0))


def tied_ranks(distances: Array, tolerance: Array | float = 0.0) -> Array:
    """For each of a query's neighbours, how many are strictly nearer.

    >>> tied_ranks(np.array([[0.5, 0.5, 0.7, 0.9, 0.9]]))
    array([[0, 0, 2, 3, 3]])
    """
    ranks = np.zeros(distances.shape, np.int64)
    ranks[:, 1:] = (np.diff(distances, axis=1) > tolerance) * np.arange(1, distances.shape[1])
    return np.maximum.accumulate(ranks, axis=1)


def point_hashes(points: Points) -> Array:
    """A number for each row, equal for equal points."""
    salts = np.random.default_rng(0).integers(1 << 63, size=points.width, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    split, sparse = points.dense.shape[1], points.sparse
    hashes = np.einsum("ij,j->i", points.dense.view(np.uint32), salts[:split], dtype=np.uint64)
    running = np.cumsum(np.r_[np.uint64(0), sparse.data.view(np.uint32) * salts[split + sparse.indices]])
    return np.asarray(hashes + np.diff(running[sparse.indptr]))


def unique_rows(points: Points) -> tuple[Array, Array]:
    """A number for each row, in order of first appearance and equal for equal points, and each number's first row."""
    numbers = pd.factorize(point_hashes(points))[0]
    return numbers, first_positions(numbers)


def neighbour_weights(found: Neighbours, k: int, decay: float, points: int) -> csr_array:
    """Queries × points: each query's `k` nearest, with weights that sum to 1."""
    rows, distances = found.rows[:, :k], found.distances[:, :k]
    weights = normalise_rows(np.exp(-decay * distances / (distances[:, -1:] + 1e-6)))
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return csr_array((weights.ravel(), rows.ravel(), starts), shape=(len(rows), points))


def indicator(groups: Array, count: int) -> csr_array:
    """Rows × groups, 1 at each row's group."""
    return csr_array((np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1)), (len(groups), count))


@dataclass(frozen=True, eq=False)
class KnnGraph:
    """The nodes are the unique rows, so that duplicates cannot crowd out other neighbours. `node_of` is each row's."""

    node_of: Array
    coordinates: Array

    @classmethod
    def of(cls, points: Points, coordinates: Array) -> Self:
        node_of, first = unique_rows(points)
        return cls(node_of, coordinates[first])

    def __len__(self) -> int:
        return len(self.coordinates)

    @cached_property
    def membership(self) -> csr_array:
        """Rows × nodes."""
        return indicator(self.node_of, len(self))

    @cached_property
    def neighbours(self) -> Neighbours:
        return nearest_others(self.coordinates, NEIGHBOURS)

    def adjacency(self, k: int, decay: float = DECAY) -> csr_array:
        """Nodes × nodes: the symmetrised weights of each node's `k` nearest."""
        weights = neighbour_weights(self.neighbours, k, decay, len(self))
        return csr_array((weights + weights.T) / 2)

    @cached_property
    def smoothed(self) -> Array:
        """Each node's coordinates averaged twice over its neighbours, which draws clusters together."""
        # In a small table twenty neighbours would reach across every cluster.
        step = random_walk(self.adjacency(int(np.clip(len(self) // 10, 1, NEIGHBOURS)), decay=0))
        return np.asarray(step @ (step @ self.coordinates), np.float32)


@dataclass(frozen=True, eq=False)
class RowGraph:
    """A graph of nodes as a graph of rows: the rows of a node share its edges, and are joined to each other."""

    nodes: KnnGraph
    adjacency: csr_array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.nodes.node_of), len(self.nodes.node_of)

    def __matmul__(self, scores: Array, /) -> Array:
        node = self.nodes.node_of
        root = np.sqrt(np.bincount(node), dtype=np.float32)[:, None]
        totals = self.nodes.membership.T @ scores
        among_duplicates = (totals[node] - scores) / root[node] ** 2
        return np.asarray((self.adjacency @ (totals / root) / root)[node] + among_duplicates)
