"""The nearest rows under HEOM or HVDM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise.arrays import Array
from likewise.features.distances import Placed, as_points, as_queries
from likewise.graphs.knn import Index, Neighbours

# Squared distances that differ by less than this share of the query's squared length differ only by rounding.
ROUNDING = 2e-6


@dataclass(frozen=True, eq=False)
class MixedIndex:
    """Rows to search among. What a query finds does not depend on which other queries come with it."""

    rows: Placed

    def search(self, queries: Placed, k: int) -> Neighbours:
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
    def __init__(self, rows: Placed, gaps: Array) -> None:
        points, self._constant = as_points(rows, gaps)
        self._gaps, self._index = gaps, Index(points, queries=len(points))

    def nearest(self, queries: Placed, k: int) -> Neighbours:
        points, excess = as_queries(queries, self._gaps, self._constant)
        found = self._index.search(points, k)
        blur = ROUNDING * (np.einsum("ij,ij->i", points, points)[:, None] + found.distances)
        ranks = tied_ranks(found.distances, blur[:, 1:])
        distances = np.take_along_axis(found.distances, ranks, axis=1) - excess[:, None]
        rows = np.sort(ranks << 40 | found.rows, axis=1) & (1 << 40) - 1
        return Neighbours(rows, np.where(distances > blur[:, :1], distances, 0))


def tied_ranks(distances: Array, blur: Array | float = 0.0) -> Array:
    """For each of a query's neighbours, how many are strictly nearer.

    >>> tied_ranks(np.array([[0.5, 0.5, 0.7, 0.9, 0.9]]))
    array([[0, 0, 2, 3, 3]])
    """
    ranks = np.zeros(distances.shape, np.int64)
    ranks[:, 1:] = (np.diff(distances, axis=1) > blur) * np.arange(1, distances.shape[1])
    return np.maximum.accumulate(ranks, axis=1)
