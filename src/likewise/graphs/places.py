"""The neighbour graph. Identical rows share one *place*, so that they cannot crowd each other's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.graphs.knn import Neighbours, nearest_others
from likewise.graphs.operators import row_shares, walk

NEIGHBOURS = 20
# A neighbour weighs exp(-DECAY · d² / d²ₖ), which adapts to how dense the table is around each place.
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
    weights = row_shares(np.exp(-decay * distances / (distances[:, -1:] + 1e-6)))
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return csr_array((weights.ravel(), rows.ravel(), starts), shape=(len(rows), points))


@dataclass(frozen=True)
class Places:
    """`of_row` gives each row's place, and `coordinates` each place's position."""

    of_row: Array
    coordinates: Array

    @classmethod
    def of(cls, points: Points, coordinates: Array) -> "Places":
        of_row = pd.factorize(point_hashes(points))[0]
        return cls(of_row, coordinates[np.unique(of_row, return_index=True)[1]])

    def __len__(self) -> int:
        return len(self.coordinates)

    @cached_property
    def membership(self) -> csr_array:
        """Rows × places."""
        rows = len(self.of_row)
        return csr_array((np.ones(rows, np.float32), self.of_row, np.arange(rows + 1)), shape=(rows, len(self)))

    def means(self, scores: Array) -> Array:
        """The mean of the scores of each place's rows."""
        return np.asarray(self.membership.T @ scores / np.bincount(self.of_row).astype(np.float32)[:, None])

    @cached_property
    def nearest(self) -> Neighbours:
        return nearest_others(self.coordinates, NEIGHBOURS)

    def graph(self, k: int, decay: float = DECAY) -> csr_array:
        """The symmetric graph of each place's `k` nearest."""
        weights = neighbour_weights(self.nearest, k, decay, len(self))
        return csr_array((weights + weights.T) / 2)

    @cached_property
    def smoothed(self) -> Array:
        """Each place's coordinates averaged twice over its neighbours, which draws clusters together."""
        # In a small table twenty neighbours would reach across every cluster.
        step = walk(self.graph(int(np.clip(len(self) // 10, 1, NEIGHBOURS)), decay=0))
        return np.asarray(step @ (step @ self.coordinates), np.float32)


@dataclass(frozen=True)
class RowGraph:
    """A graph of places, as a graph of rows: the rows of a place share its links, and are linked to each other."""

    places: Places
    between: csr_array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.places.of_row), len(self.places.of_row)

    def __matmul__(self, scores: Array, /) -> Array:
        place = self.places.of_row
        root = np.sqrt(np.bincount(place), dtype=np.float32)[:, None]
        totals = self.places.membership.T @ scores
        among_twins = (totals[place] - scores) / root[place] ** 2
        return np.asarray((self.between @ (totals / root) / root)[place] + among_twins)
