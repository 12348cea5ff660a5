"""Rows as points, so that distances and linear models weigh every column fairly.

A number is the mean of its z-score and its z-scored rank, a category is one-hot, a set or a text is unit TF-IDF,
and a vector is centred and scaled as a whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.binning import frequency_cuts
from likewise.features.items import Flat, Items, term_columns
from likewise.files.codec import stored
from likewise.table.columns import Categories, Column, Numbers, Vectors
from likewise.table.kinds import KINDS

# A category with more values than this is stored sparsely.
DENSE_LEVELS = 24
# Ranks are read off this many quantiles.
KNOTS = 33
# An outlier must not set the scale for all the other values, nor overflow float32.
OUTLIER_SHARE, MAX_Z_SCORE = 0.001, 30.0
# The intervals of a number's items: few enough that each holds some of a handful of labels.
INTERVALS = 6
# Larger numbers would overflow when they are squared.
LARGEST = 1e100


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

    def most_frequent(self, limit: int) -> Array:
        """The sparse features that the most rows have, in order of position."""
        counts = np.bincount(self.sparse.indices, minlength=self.sparse.shape[1])
        return np.sort(np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))])

    def array(self, kept: Array) -> Array:
        """The dense block, and the `kept` features of the sparse one."""
        return np.hstack([self.dense, self.sparse[:, kept].toarray()]) if len(kept) else self.dense


@stored("column", "knots", "ranks", "mean", "scale", "clip", tag="number")
@dataclass(frozen=True, eq=False)
class NumberEncoder:
    """With `clip`, a value beyond the fitted range counts as its end: later rows always have later dates."""

    column: int
    knots: Array
    ranks: Array
    mean: float
    scale: float
    clip: bool = False

    width = 1

    @classmethod
    def fit(cls, at: int, column: Numbers) -> Self:
        ordered = np.sort(column.values[~column.empty]).clip(-LARGEST, LARGEST)
        if not len(ordered) or ordered[0] == ordered[-1]:
            return cls(at, np.zeros(1), np.zeros(1), 0.0, 0.0)
        knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, KNOTS).astype(int)])
        ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right")) / 2.0
        every, bulk = np.interp(ordered, knots, ranks), _winsorised(ordered)
        ranks, scale = (ranks - every.mean()) / every.std(), 1 / (float(bulk.std()) or np.inf)
        return cls(at, knots, ranks, float(bulk.mean()), scale, KINDS[column.kind].drifts)

    def encode(self, column: Numbers) -> Array:
        values = column.values.clip(*(self.knots[[0, -1]] if self.clip else (-LARGEST, LARGEST)))
        z_scores = ((values - self.mean) * self.scale).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        return np.where(column.empty, 0, (z_scores + np.interp(values, self.knots, self.ranks)) / 2)


def _winsorised(ordered: Array) -> Array:
    """Sorted values, clipped to three times their trimmed range beyond it."""
    trim = int(OUTLIER_SHARE * len(ordered)) + 1
    low, high = ordered[min(trim, len(ordered) - 1)], ordered[max(-trim - 1, -len(ordered))]
    return ordered.clip(low - 3 * (high - low), high + 3 * (high - low)) if high > low else ordered


@stored("column", "codes", tag="one-hot")
@dataclass(frozen=True, eq=False)
class OneHotEncoder:
    """An empty cell is one more value, if the fitted rows had any."""

    column: int
    codes: Array

    @property
    def width(self) -> int:
        return len(self.codes)

    def encode(self, column: Categories) -> Array:
        return np.asarray(column.codes == self.codes[:, None])


@stored("column", "mean", "scale", tag="vector")
@dataclass(frozen=True, eq=False)
class VectorEncoder:
    """A vector of length d weighs as much as √d numbers: more than one column, less than all it holds."""

    column: int
    mean: Array
    scale: float

    @classmethod
    def fit(cls, at: int, column: Vectors) -> Self:
        known = column.values[~column.empty]
        if not len(known):
            return cls(at, np.zeros(known.shape[1], np.float32), 0.0)
        spread = float(np.sqrt(known.var(axis=0).sum() / np.sqrt(known.shape[1])))
        return cls(at, known.mean(axis=0), 1 / (spread or np.inf))

    @property
    def width(self) -> int:
        return len(self.mean)

    def encode(self, column: Vectors) -> Array:
        return np.asarray(np.nan_to_num((column.values - self.mean) * self.scale).T)


def without_vectors(columns: Sequence[Column]) -> list[Flat]:
    """The columns that have items. A vector's coordinates mean nothing one by one."""
    return [column for column in columns if not isinstance(column, Vectors)]


@stored("items", "dense", "bags", "idf")
@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Turns columns into points. The sparse features are the items, and each of the `bags` has length 1 in a row.

    A bag lists attributes of the items. Each of the `dense` encoders gives features × rows for one column.
    """

    items: Items
    dense: tuple[NumberEncoder | OneHotEncoder | VectorEncoder, ...]
    bags: tuple[tuple[int, ...], ...]
    idf: Array

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> Self:
        flat = without_vectors(columns)
        terms, attribute_of = term_columns(flat), {column.name: at for at, column in enumerate(flat)}
        items = Items.fit(flat, partial(frequency_cuts, intervals=INTERVALS), terms)
        dense: list[NumberEncoder | OneHotEncoder | VectorEncoder] = []
        bags = [tuple(sorted(terms))] if terms else []
        for at, column in enumerate(columns):
            match column:
                case Vectors():
                    dense.append(VectorEncoder.fit(at, column))
                case Numbers():
                    dense += [] if attribute_of[column.name] in terms else [NumberEncoder.fit(at, column)]
                case Categories() if len(column.levels) <= DENSE_LEVELS:
                    dense.append(OneHotEncoder(at, np.unique(column.codes)))
                case _:
                    bags.append((attribute_of[column.name],))
        return cls(items, tuple(dense), tuple(bags), _idf(items, flat, bags))

    @property
    def is_vector(self) -> Array:
        """For each dense feature, whether it is a vector's coordinate."""
        kinds = np.array([isinstance(one, VectorEncoder) for one in self.dense], bool)
        return np.repeat(kinds, [one.width for one in self.dense])

    def encode(self, columns: Sequence[Column], rows: int) -> Points:
        features, start = np.empty((sum(one.width for one in self.dense), rows), np.float32), 0
        for one in self.dense:
            features[start : (start := start + one.width)] = one.encode(columns[one.column])  # type: ignore[arg-type]
        sparse, flat = csr_array((rows, len(self.idf)), dtype=np.float32), without_vectors(columns)
        for bag in self.bags:
            weights = self.items.amounts(flat, bag)
            weights.data *= self.idf[weights.indices]
            lengths = np.sqrt(weights.power(2).sum(axis=1)).clip(1e-20)
            weights.data /= np.repeat(lengths, np.diff(weights.indptr))
            sparse = sparse + weights
        return Points(np.ascontiguousarray(features.T), sparse)


def _idf(items: Items, columns: Sequence[Flat], bags: Sequence[Sequence[int]]) -> Array:
    """Each item's inverse document frequency, over its mean amount so that a term count's unit does not matter."""
    if not bags:
        return np.zeros(0, np.float32)
    amounts = abs(items.amounts(columns, [at for bag in bags for at in bag]))
    frequency, totals = np.bincount(amounts.indices, minlength=len(items)).clip(1), amounts.sum(axis=0)
    idf = (1 + np.log(amounts.shape[0] / frequency)) * frequency / np.where(totals > 0, totals, 1)
    return np.asarray(idf, np.float32)
