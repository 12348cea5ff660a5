"""Sets of rows that a stack treats apart. Whether a row is in one never depends on the other rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import Views

# A number is cut into intervals of at least so many labelled rows, and no more intervals than this.
ROWS_PER_INTERVAL, MAX_INTERVALS = 5, 20


@stored("column", "knots", "ordered")
@dataclass(frozen=True, eq=False)
class Binning:
    """Bin 0 has the empty cells. Each of the `knots` has a bin, which if `ordered` reaches down to the knot before.

    Bin 1 has the values below the first knot, or if not `ordered` all the other values. The last has those above.

    >>> Binning(0, np.array([2.0, 4.0]), True).of_values(np.array([np.nan, 1, 2, 3, 4, 5])).tolist()
    [0, 1, 2, 3, 3, 4]
    >>> Binning(0, np.array([2.0, 4.0]), False).of_values(np.array([np.nan, 1, 2, 3, 4, 5])).tolist()
    [0, 1, 2, 1, 3, 1]
    """

    column: int
    knots: Array
    ordered: bool

    @classmethod
    def fit(cls, at: int, values: Array, ordered: bool) -> Self:
        """At quantiles of the labelled rows' values, or at each of them."""
        values = values[~np.isnan(values)]
        if ordered and len(values):
            intervals = min(len(values) // ROWS_PER_INTERVAL + 1, MAX_INTERVALS)
            values = np.quantile(values, np.linspace(0, 1, intervals + 1), method="lower")
        return cls(at, np.unique(values), ordered)

    @property
    def size(self) -> int:
        return len(self.knots) + 3

    def bins(self, views: Views) -> Array:
        return self.of_values(np.asarray(views.columns[self.column].scalars))

    def of_values(self, values: Array) -> Array:
        position = np.searchsorted(self.knots, values)
        exact = np.r_[self.knots, np.nan][position] == values
        bins = np.where(exact | (self.ordered & (position > 0)), position + 2, 1)
        return np.where(np.isnan(values), 0, bins).astype(np.min_scalar_type(self.size))


@stored("binning", "chosen", tag="bins")
@dataclass(frozen=True, eq=False)
class Region:
    """The rows whose value lies in one of the `chosen` bins, which are a mask."""

    binning: Binning
    chosen: Array

    @classmethod
    def unseen(cls, at: int, values: Array) -> Self:
        """Any value but these."""
        binning = Binning.fit(at, values, ordered=False)
        return cls(binning, np.arange(binning.size) < 2)

    @classmethod
    def beyond(cls, at: int, bound: float, above: bool) -> Self:
        return cls(Binning(at, np.array([bound]), True), np.array([False, not above, False, above]))

    def contains(self, views: Views) -> Array:
        return np.asarray(self.chosen[self.binning.bins(views)])


@stored("labelled", "radius", tag="remote")
@dataclass(frozen=True, eq=False)
class Remote:
    """The rows with none of the `labelled` nodes, a mask, within this `radius`. Without nodes that is every row."""

    labelled: Array
    radius: float

    def contains(self, views: Views) -> Array:
        if not len(self.labelled):
            return np.ones(views.size, bool)
        near = views.nearest_nodes
        return np.asarray(~(self.labelled[near.rows] & (near.distances <= self.radius**2)).any(axis=1))
