"""The one neighbour search: exact on small tables, approximate on large ones."""

from dataclasses import dataclass

import faiss
import numpy as np

from likewise.arrays import Array

# Up to this many query-point pairs an exact search takes under a second.
EXACT_PAIRS = 200_000_000
# Lists probed by the approximate search; on clustered tables this finds about 95% of the true neighbours.
PROBES = 8
# Rows a list in the sample that places the lists; faiss warns below 39.
TRAINING_ROWS = 40


@dataclass(frozen=True)
class Neighbours:
    """For each query, the positions of its nearest points and their squared distances, nearest first."""

    rows: Array
    distances: Array


class Index:
    """Points made ready for about `queries` searches, which may come block by block."""

    def __init__(self, points: Array, queries: int) -> None:
        self._points = np.ascontiguousarray(points, np.float32)
        count, width = self._points.shape
        self._lists = None
        if count * queries > EXACT_PAIRS and count > 100 * TRAINING_ROWS:
            lists = min(int(np.sqrt(count * PROBES) / 2), count // TRAINING_ROWS)
            self._lists = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, lists)
            self._lists.cp.niter, self._lists.cp.max_points_per_centroid = 5, TRAINING_ROWS
            self._lists.nprobe = PROBES
            self._lists.train(self._points)
            self._lists.add(self._points)

    def search(self, queries: Array, k: int) -> Neighbours:
        """The `k` nearest points, or all of them if there are fewer."""
        queries, k = np.ascontiguousarray(queries, np.float32), min(k, len(self._points))
        if not k or not len(queries):
            return Neighbours(np.zeros((len(queries), k), np.int64), np.zeros((len(queries), k), np.float32))
        if self._lists is None:
            distances, rows = faiss.knn(queries, self._points, k)
        else:
            distances, rows = self._lists.search(queries, k)
            short = rows[:, -1] < 0  # the probed lists held fewer than k points
            if short.any():
                distances[short], rows[short] = faiss.knn(queries[short], self._points, k)
        return Neighbours(rows, distances.clip(0))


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
