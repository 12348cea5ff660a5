"""The k-nearest-neighbour graph. Its nodes are the unique rows, so that duplicates cannot crowd out others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.graphs.knn import Neighbours, nearest_others
from likewise.graphs.operators import normalise_rows, random_walk

NEIGHBOURS = 20
# A neighbour weighs exp(-DECAY · d² / d²ₖ): local scaling (Zelnik-Manor and Perona, 2004), which adapts to the density.
DECAY = 4.0


def point_hashes(points: Points) -> Array:
    """A number for each row, equal for equal points."""
    salts = np.random.default_rng(0).integers(1 << 63, size=points.width, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    split, sparse = points.dense.shape[1], points.sparse
    hashes = np.einsum("ij,j->i", points.dense.view(np.uint32), salts[:split], dtype=np.uint64)
    running = np.cumsum(np.r_[np.uint64(0), sparse.data.view(np.uint32) * salts[split + sparse.indices]])
    return np.asarray(hashes + np.diff(running[sparse.indptr]))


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
    """`node_of` gives each row's node, and `coordinates` each node's position."""

    node_of: Array
    coordinates: Array

    @classmethod
    def of(cls, points: Points, coordinates: Array) -> Self:
        node_of = pd.factorize(point_hashes(points))[0]
        return cls(node_of, coordinates[np.unique(node_of, return_index=True)[1]])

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
