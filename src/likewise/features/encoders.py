"""Rows as points, so that distances and linear models weigh every column fairly.

A number is the mean of its z-score and its z-scored rank, a category is one-hot, a set or a text is unit TF-IDF,
and a vector is centred and scaled as a whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.items import Items
from likewise.table.columns import Categories, Column, Numbers, Sets, Vectors

# A category with more values than this is stored sparsely.
DENSE_LEVELS = 24
# Ranks are read off this many quantiles.
KNOTS = 33
# One wild value must not set the scale for all the others, nor overflow float32.
WILD_SHARE, FARTHEST = 0.001, 30.0


@dataclass(frozen=True)
class Points:
    """A rows × features matrix, kept as a dense block beside a sparse one."""

    dense: Array
    sparse: csr_array

    @classmethod
    def of(cls, dense: Array) -> "Points":
        return cls(dense, csr_array((len(dense), 0), dtype=np.float32))

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return int(self.dense.shape[1] + self.sparse.shape[1])

    def take(self, rows: Array | slice) -> "Points":
        return Points(self.dense[rows], self.sparse[rows])

    def times(self, matrix: Array) -> Array:
        """points @ matrix"""
        split = self.dense.shape[1]
        product: Array = self.dense @ matrix[:split]
        return product + self.sparse @ matrix[split:] if self.sparse.nnz else product

    def transposed_times(self, matrix: Array) -> Array:
        """pointsᵀ @ matrix"""
        return np.vstack([self.dense.T @ matrix, self.sparse.T @ matrix])

    def mean(self) -> Array:
        return self.transposed_times(np.full((len(self), 1), 1 / len(self), np.float32))[:, 0]

    def variance(self) -> float:
        """The mean squared distance from the mean."""
        mean = self.mean()
        squares = np.einsum("ij,ij->", self.dense, self.dense, dtype=float) + np.square(self.sparse.data).sum()
        return max(float(squares / len(self) - mean @ mean), 1e-6)

    def commonest(self, most: int) -> Array:
        """The sparse features that the most rows have, in order of position."""
        counts = np.bincount(self.sparse.indices, minlength=self.sparse.shape[1])
        return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])

    def array(self, kept: Array) -> Array:
        """The dense block, and the `kept` features of the sparse one."""
        return np.hstack([self.dense, self.sparse[:, kept].toarray()]) if len(kept) else self.dense


@dataclass(frozen=True)
class _NumberScale:
    knots: Array
    ranks: Array
    centre: float
    spread: float

    @classmethod
    def fit(cls, values: Array) -> "_NumberScale":
        ordered = np.sort(values[~np.isnan(values)])
        if not len(ordered) or ordered[0] == ordered[-1]:
            return cls(np.zeros(1), np.zeros(1), 0.0, np.inf)
        knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, KNOTS).astype(int)])
        ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right")) / 2.0
        every = np.interp(ordered, knots, ranks)
        tamed = _without_wild(ordered)
        return cls(knots, (ranks - every.mean()) / every.std(), float(tamed.mean()), float(tamed.std()) or np.inf)

    def write(self, column: Column, out: Array) -> None:
        assert isinstance(column, Numbers)
        score = ((column.values - self.centre) / self.spread).clip(-FARTHEST, FARTHEST)
        out[0] = (score + np.interp(column.values, self.knots, self.ranks)) / 2
        out[0, column.empty] = 0

    width = 1


def _without_wild(ordered: Array) -> Array:
    """Sorted values, with any that lie absurdly far beyond the bulk drawn in."""
    trim = int(WILD_SHARE * len(ordered)) + 1
    low, high = ordered[min(trim, len(ordered) - 1)], ordered[max(-trim - 1, -len(ordered))]
    return ordered.clip(low - 3 * (high - low), high + 3 * (high - low)) if high > low else ordered


@dataclass(frozen=True)
class _OneHot:
    """An empty cell is one more value, if the fitted rows had any."""

    codes: Array

    @property
    def width(self) -> int:
        return len(self.codes)

    def write(self, column: Column, out: Array) -> None:
        assert isinstance(column, Categories)
        out[:] = column.codes == self.codes[:, None]


@dataclass(frozen=True)
class _VectorScale:
    """A vector of length d weighs as much as √d numbers: more than one column, less than all it holds."""

    centre: Array
    spread: float

    @classmethod
    def fit(cls, column: Vectors) -> "_VectorScale":
        known = column.values[~column.empty]
        if not len(known):
            return cls(np.zeros(known.shape[1], np.float32), np.inf)
        return cls(known.mean(axis=0), float(np.sqrt(known.var(axis=0).sum() / np.sqrt(known.shape[1]))) or np.inf)

    @property
    def width(self) -> int:
        return len(self.centre)

    def write(self, column: Column, out: Array) -> None:
        assert isinstance(column, Vectors)
        out[:] = np.nan_to_num((column.values - self.centre) / self.spread).T


@dataclass(frozen=True)
class Encoder:
    """Turns columns into points. The sparse features are the items, and each of the `bags` has length 1 in a row."""

    items: Items
    dense: dict[int, _NumberScale | _OneHot | _VectorScale]
    bags: tuple[tuple[int, ...], ...]
    rarity: Array

    @classmethod
    def fit(cls, columns: Sequence[Column], items: Items, incidence: csr_array) -> "Encoder":
        dense: dict[int, _NumberScale | _OneHot | _VectorScale] = {}
        bags = [tuple(sorted(items.tallies))] if items.tallies else []
        for at, column in enumerate(columns):
            if isinstance(column, Vectors):
                dense[at] = _VectorScale.fit(column)
            elif isinstance(column, Numbers):
                if at not in items.tallies:
                    dense[at] = _NumberScale.fit(column.values)
            elif isinstance(column, Sets) or len(column.levels) > DENSE_LEVELS:
                bags.append((at,))
            else:
                dense[at] = _OneHot(np.unique(column.codes))
        holders = np.bincount(incidence.indices, minlength=items.count).clip(1)
        rarity = 1 + np.log(incidence.shape[0] / holders)
        if items.tallies:  # each on its own scale, so that units do not matter
            totals = items.amounts(columns, bags[0], incidence.shape[0]).sum(axis=0)
            rarity = np.divide(rarity * holders, totals, out=rarity, where=totals > 0)
        return cls(items, dense, tuple(bags), rarity.astype(np.float32))

    def encode(self, columns: Sequence[Column], rows: int) -> Points:
        features, start = np.empty((sum(scale.width for scale in self.dense.values()), rows), np.float32), 0
        for at, scale in self.dense.items():
            scale.write(columns[at], features[start : start + scale.width])
            start += scale.width
        return Points(np.ascontiguousarray(features.T), self._bags(columns, rows))

    def features_of(self, at: int) -> slice:
        """Where a dense column's features lie."""
        start = sum(scale.width for other, scale in self.dense.items() if other < at)
        return slice(start, start + self.dense[at].width)

    def _bags(self, columns: Sequence[Column], rows: int) -> csr_array:
        total = csr_array((rows, self.items.count if self.bags else 0), dtype=np.float32)
        for bag in self.bags:
            weights = self.items.amounts(columns, bag, rows)
            weights.data *= self.rarity[weights.indices]
            lengths = np.sqrt(weights.power(2).sum(axis=1)).clip(1e-20)
            weights.data /= np.repeat(lengths, np.diff(weights.indptr))
            total = total + weights
        return total
