"""A sliding window of rows, standardised for nearest-neighbour search under several feature weightings at once.

Features and weights are quantised to whole numbers, so the arithmetic is exact. A row therefore has the same
neighbours, ties included, whether it arrives alone or in a batch, and a pipe's timing cannot change a prediction.
"""

from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from likewise.arrays import Array, blocks
from likewise.graphs.search import Neighbours

# Steps in a standard deviation, the largest value, and the sum of a weighting: together they fill 53 bits.
STEPS = 2**10
LARGEST_VALUE = 40 * STEPS
TOTAL_WEIGHT = 2**20
# A key's low bits hold a row's position, which bounds the window.
MAX_MEMORY = 2**12
POSITION_MASK = MAX_MEMORY - 1
# The labelled rows that a learner keeps: time and the state's size grow in step with them.
MEMORY = 3200
# A value is winsorised at this many ranges beyond the middle 96%, so that one typo cannot flatten its column.
OUTLYING_RANGES = 3
SAMPLED_ROWS = 100
# Distances are worked out this many at a time, which stay in the cache until they are rounded.
CACHED_DISTANCES = 1 << 16

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Window:
    """`points` are the rows, standardised. `squares` are theirs, or the expected one for an empty cell."""

    low: Array
    high: Array
    centre: Array
    variance: Array
    points: Array
    squares: Array

    @classmethod
    def fit(cls, rows: Array) -> Self:
        low, middle, high = _winsorising_range(rows)
        empty = np.divmod(np.flatnonzero(np.isnan(rows)), rows.shape[1])
        known = (len(rows) - np.bincount(empty[1], minlength=rows.shape[1])).clip(1)
        points = rows.clip(low, high)
        points -= middle  # exactly 0 in a constant column
        points[empty] = 0
        mean = np.einsum("ij->j", points) / known
        points -= mean
        points[empty] = 0
        variance = np.einsum("ij,ij->j", points, points) / known
        points = _quantise(points, variance)
        squares = points**2
        squares[empty] = STEPS**2
        return cls(low, high, middle + mean, variance, points, squares)

    def standard_weights(self, column_of: Array) -> Array:
        """Each column counts the same, however many features it has."""
        by_column = np.bincount(column_of, self.variance)[column_of]
        return np.asarray(self.variance / np.where(by_column > 0, by_column, 1))

    def standardise(self, rows: Array) -> Array:
        """Other rows, standardised as `points` are. An empty cell is at the centre."""
        return _quantise(np.where(np.isnan(rows), 0, rows.clip(self.low, self.high) - self.centre), self.variance)

    def keys(self, rows: Array, weightings: Array, among: slice = slice(None)) -> Array:
        """Weightings × rows × the window's rows `among`: integers that sort by squared distance, then by position.

        A cell that is empty in one of `rows` is left out of that row's distances.
        """
        empty, queries = np.isnan(rows), self.standardise(rows)
        weights = np.rint(weightings * (TOTAL_WEIGHT / weightings.sum(axis=1, keepdims=True).clip(1e-300)))
        count, width = len(weights), rows.shape[1]

        # |a - b|² = -2 a·b + |b|² + |a|², for every weighting in one product.
        left = np.zeros((count, len(rows), width + count + 1))
        left[:, :, :width] = -2 * weights[:, None, :] * queries
        left[:, :, width:-1] = np.eye(count)[:, None, :]
        left[:, :, -1] = weights @ (queries**2).T
        points, squares = self.points[among], self.squares[among]
        right = [points, squares @ weights.T, np.ones((len(points), 1))]
        if (gaps := empty.any(axis=0)).any():
            left = np.concatenate([left, -weights[:, None, gaps] * empty[:, gaps]], axis=2)
            right.append(squares[:, gaps])
        left, sides = left.reshape(-1, left.shape[2]), np.hstack(right)

        # A float that is not negative sorts as its bits do, and integers are selected several times faster.
        squared = np.empty((len(left), len(sides)), np.float32)
        for block in blocks(len(sides), len(left), CACHED_DISTANCES):
            squared[:, block] = left @ sides[block].T
        keys = squared.view(np.int32)
        keys &= np.iinfo(np.int32).max - POSITION_MASK
        keys |= np.arange(len(self.points), dtype=np.int32)[among]
        return np.asarray(keys.reshape(count, len(rows), len(sides)))


class QueryCache(Generic[Result]):
    """The last search. A chunk is usually predicted just before it is learned, and need not be searched twice."""

    _last: tuple[Array, int, Result] | None = None

    def put(self, points: Array, n_classes: int, result: Result) -> None:
        self._last = points, n_classes, result

    def get(self, points: Array, n_classes: int) -> Result | None:
        last = self._last
        return last[2] if last and last[1] == n_classes and np.array_equal(points, last[0], equal_nan=True) else None


def smallest(keys: Array, k: int) -> Array:
    """The `k` smallest keys along the last axis, in no order."""
    return keys if keys.shape[-1] <= k else np.partition(keys, k - 1, axis=-1)[..., :k]


def unpack(keys: Array) -> Neighbours:
    """The positions and squared distances that keys hold."""
    return Neighbours(keys & POSITION_MASK, (keys & ~POSITION_MASK).view(np.float32))


def prepend(new: Array, old: Array, most: int) -> Array:
    """At most `most` rows: `new`, last one first, and then `old`, which is empty in features that it lacks."""
    if new.ndim == 2 and old.shape[1] < new.shape[1]:
        old = np.pad(old, ((0, 0), (0, new.shape[1] - old.shape[1])), constant_values=np.nan)
    return np.concatenate([new[::-1], old])[:most]


def _winsorising_range(rows: Array) -> tuple[Array, Array, Array]:
    """Each feature's lowest plausible value, a value from its middle, and its highest plausible value."""
    ordered = np.sort(rows[:: max(1, len(rows) // SAMPLED_ROWS)], axis=0)
    last = ((~np.isnan(ordered)).sum(axis=0) - 1).clip(0)
    ranks = np.rint(np.outer([0.02, 0.5, 0.98], last)).astype(int)
    low, middle, high = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    margin = np.where(high > low, OUTLYING_RANGES * (high - low), np.inf)
    return low - margin, middle, high + margin


def _quantise(centred: Array, variance: Array) -> Array:
    """Standardise and round, in place."""
    centred *= STEPS / np.sqrt(np.where(variance > 0, variance, np.inf))
    return np.asarray(np.rint(centred.clip(-LARGEST_VALUE, LARGEST_VALUE, out=centred), out=centred))
