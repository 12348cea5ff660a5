"""A table as one matrix of floats, each column's bins, and predictions for some of its cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from likewise.arrays import Array
from likewise.features.binning import frequency_cuts, interval_codes
from likewise.table.columns import Categories, Numbers

# A number with this few values, each used a few times, is ordinal: a rating or a flag.
MAX_ORDINAL_LEVELS, MIN_ROWS_PER_LEVEL = 6, 3
# A small table gets fewer intervals, so that a pair of them still holds some rows.
MIN_INTERVALS, MAX_INTERVALS = 4, 8
# The infrequent levels of a larger category share its last bin.
MAX_BINS = 32
# A column that is seldom filled adds up to this many of its rows to a sample.
MIN_SAMPLED = 300
# A number this many times the column's 5-95% span outside that span would swamp every mean and covariance.
FENCE_SPANS = 6


@dataclass(frozen=True, eq=False)
class Variable:
    """A continuous column, binned at `cuts`, or a discrete one, whose levels have `level_bins`.

    `counts` are the rows of each interval or level, and `bin_values` the value that stands for each bin.
    The levels of an ordinal column are the numbers `ordinal_values`, and those of a category have `level_names`.
    """

    name: str
    counts: Array
    bin_values: Array
    cuts: Array | None = None
    ordinal_values: Array | None = None
    level_bins: Array | None = None
    level_names: tuple[str, ...] = ()

    @classmethod
    def fit(cls, column: Numbers | Categories, n_intervals: int | None = None) -> Self:
        if isinstance(column, Categories):
            counts = np.bincount(column.codes[column.codes >= 0], minlength=max(len(column.levels), 1))
            commonest = np.argsort(-counts, kind="stable")
            bins = np.minimum(commonest.argsort(), MAX_BINS - 1)
            return cls(
                column.name, counts, commonest[:MAX_BINS].astype(float), level_bins=bins, level_names=column.levels
            )
        known = np.sort(column.values[~column.empty])
        levels, counts = np.unique(known, return_counts=True) if len(known) else (np.zeros(1), np.zeros(1, int))
        if len(levels) == 1 or len(levels) <= min(MAX_ORDINAL_LEVELS, len(known) // MIN_ROWS_PER_LEVEL):
            codes = np.arange(len(levels))
            return cls(column.name, counts, codes.astype(float), ordinal_values=levels, level_bins=codes)
        cuts = frequency_cuts(known, n_intervals or int(np.clip(len(known) ** 0.5 / 3, MIN_INTERVALS, MAX_INTERVALS)))
        ends = np.r_[0, np.searchsorted(known, cuts, side="right"), len(known)]
        return cls(column.name, np.diff(ends), known[(ends[:-1] + ends[1:] - 1) // 2], cuts)

    @property
    def is_continuous(self) -> bool:
        return self.cuts is not None

    @property
    def is_ordered(self) -> bool:
        return self.is_continuous or self.ordinal_values is not None

    @property
    def n_bins(self) -> int:
        return len(self.bin_values)

    @property
    def has_infrequent_bin(self) -> bool:
        return len(self.counts) > self.n_bins

    def encode(self, column: Numbers | Categories) -> Array:
        if isinstance(column, Categories):
            return np.where(column.empty, np.nan, column.codes)
        if (levels := self.ordinal_values) is None:
            return column.values
        return np.where(column.empty, np.nan, interval_codes(column.values, levels[:-1] / 2 + levels[1:] / 2))

    def decode(self, values: Array) -> Array:
        """As the column holds them: numbers, or a category's codes."""
        return values if self.ordinal_values is None else self.ordinal_values[values.astype(np.intp)]

    def bins(self, values: Array) -> Array:
        """Each value's bin, or -1."""
        if self.cuts is not None:
            return interval_codes(values, self.cuts)
        assert self.level_bins is not None
        empty = np.isnan(values)
        return np.where(empty, -1, self.level_bins[np.where(empty, 0, values).astype(np.intp)]).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` is rows × variables, stored column by column: numbers, codes of levels, and NaN for missing."""

    variables: tuple[Variable, ...]
    values: Array

    @classmethod
    def fit(cls, columns: Sequence[Numbers | Categories], n_intervals: int | None = None) -> Self:
        return cls.read(tuple(Variable.fit(column, n_intervals) for column in columns), columns)

    @classmethod
    def read(cls, variables: tuple[Variable, ...], columns: Sequence[Numbers | Categories]) -> Self:
        return cls(variables, np.array([one.encode(column) for one, column in zip(variables, columns, strict=True)]).T)

    def __len__(self) -> int:
        return len(self.values)

    def known(self, column: int) -> Array:
        return np.asarray(~np.isnan(self.values[:, column]))

    def take(self, rows: Array | slice) -> "Cells":
        return Cells(self.variables, np.asfortranarray(self.values[rows]))

    def without(self, mask: Array) -> "Cells":
        """With the cells of a rows × variables mask emptied."""
        return Cells(self.variables, np.asfortranarray(np.where(mask, np.nan, self.values))) if mask.any() else self

    def bins(self, rows: Array | slice = slice(None), columns: Array | None = None) -> Array:
        """Rows × columns: each cell's bin, or -1."""
        chosen = range(len(self.variables)) if columns is None else columns
        bins = np.array([self.variables[column].bins(self.values[rows, column]) for column in chosen], np.int32)
        return bins.reshape(len(chosen), len(self.values[rows, 0])).T

    def sample(self, size: int, seed: int) -> Array:
        """About `size` rows in the table's order, with enough cells of the columns that are seldom filled."""
        order = np.random.default_rng(seed).permutation(len(self))
        chosen = np.zeros(len(self), bool)
        chosen[order[:size]] = True
        for column in range(len(self.variables) if len(self) > size else 0):
            known = self.known(column)
            lacking = MIN_SAMPLED - np.count_nonzero(known & chosen)
            if lacking > 0 and np.count_nonzero(chosen) < 3 * size:
                chosen[order[(known & ~chosen)[order]][:lacking]] = True
        return np.flatnonzero(chosen)

    def fences(self) -> Array:
        """2 × variables: the limits beyond which a number is a gross outlier, such as 99999 among ages."""
        fences = np.tile([[-np.inf], [np.inf]], len(self.variables))
        for column, variable in enumerate(self.variables):
            if variable.is_continuous:
                low, high = np.nanquantile(self.values[:, column], [0.05, 0.95], method="nearest")
                if margin := FENCE_SPANS * (high - low):
                    fences[:, column] = low - margin, high + margin
        return fences

    def within(self, fences: Array) -> "Cells":
        """With the outliers emptied."""
        return self.without((self.values < fences[0]) | (self.values > fences[1]))


class Prediction(NamedTuple):
    """For each cell a `value`, and its expected `error`: a distance if continuous, else the probability of a miss.

    `likelihood` is that of the observed value; if continuous, the share of neighbours that have that very number.
    """

    value: Array
    error: Array
    likelihood: Array

    @staticmethod
    def concatenate(parts: Iterable["Prediction"]) -> "Prediction":
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))
