"""A table as one matrix of floats: a measure's numbers, a choice's codes, and NaN for a cell that is no evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.features.binning import frequency_cuts, interval_codes
from likewise.table.columns import Categories, Numbers

# A number with this few values, each used a few times, is a rating or a flag: a choice among ordered steps.
MOST_STEPS = 6
ROWS_A_STEP = 3
# A small table gets fewer intervals, so that a pair of them still holds some rows.
FEWEST_INTERVALS, MOST_INTERVALS = 4, 8
# The rarer values of a larger category share its last vertex.
MOST_VERTICES = 32
# A column that is seldom filled adds up to this many of its rows to a sample.
FEWEST_SAMPLED = 300
# A number this many times the column's 5-95% span outside that span would swamp every mean and covariance.
WILD_SPANS = 6


@dataclass(frozen=True, eq=False)
class Variable:
    """A column to predict or to predict from. A measure is cut into intervals; a choice has levels.

    `counts` are the rows of each interval or level, and `typical` the value that stands for each vertex.
    """

    name: str
    counts: Array
    typical: Array
    cuts: Array | None = None
    steps: Array | None = None
    level_vertices: Array | None = None

    @classmethod
    def fit(cls, column: Numbers | Categories, intervals: int | None = None) -> Self:
        if isinstance(column, Categories):
            counts = np.bincount(column.codes[column.codes >= 0], minlength=max(len(column.levels), 1))
            commonest = np.argsort(-counts, kind="stable")
            vertices = np.minimum(commonest.argsort(), MOST_VERTICES - 1)
            return cls(column.name, counts, commonest[:MOST_VERTICES].astype(float), level_vertices=vertices)
        known = np.sort(column.values[~column.empty])
        steps, counts = np.unique(known, return_counts=True) if len(known) else (np.zeros(1), np.zeros(1, int))
        if len(steps) == 1 or len(steps) <= min(MOST_STEPS, len(known) // ROWS_A_STEP):
            codes = np.arange(len(steps))
            return cls(column.name, counts, codes.astype(float), steps=steps, level_vertices=codes)
        cuts = frequency_cuts(known, intervals or int(np.clip(len(known) ** 0.5 / 3, FEWEST_INTERVALS, MOST_INTERVALS)))
        ends = np.r_[0, np.searchsorted(known, cuts, side="right"), len(known)]
        return cls(column.name, np.diff(ends), known[(ends[:-1] + ends[1:] - 1) // 2], cuts)

    @property
    def is_measure(self) -> bool:
        return self.cuts is not None

    @property
    def is_ordered(self) -> bool:
        return self.is_measure or self.steps is not None

    @property
    def size(self) -> int:
        """Its vertices."""
        return len(self.typical)

    @property
    def has_rare_vertex(self) -> bool:
        """Whether the last vertex stands for many levels."""
        return len(self.counts) > self.size

    def encoded(self, column: Numbers | Categories) -> Array:
        if isinstance(column, Categories):
            return np.where(column.empty, np.nan, column.codes)
        if self.steps is None:
            return column.values
        return np.where(column.empty, np.nan, interval_codes(column.values, self.steps[:-1] / 2 + self.steps[1:] / 2))

    def decoded(self, values: Array) -> Array:
        """As the column holds them: numbers, or a category's codes."""
        return values if self.steps is None else self.steps[values.astype(np.intp)]

    def vertices(self, values: Array) -> Array:
        """The vertex that each value lights, or -1."""
        if self.cuts is not None:
            return interval_codes(values, self.cuts)
        assert self.level_vertices is not None
        empty = np.isnan(values)
        return np.where(empty, -1, self.level_vertices[np.where(empty, 0, values).astype(np.intp)]).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` is rows × variables, stored column by column."""

    variables: tuple[Variable, ...]
    values: Array

    @classmethod
    def fit(cls, columns: Sequence[Numbers | Categories], intervals: int | None = None) -> Self:
        return cls.read(tuple(Variable.fit(column, intervals) for column in columns), columns)

    @classmethod
    def read(cls, variables: tuple[Variable, ...], columns: Sequence[Numbers | Categories]) -> Self:
        return cls(variables, np.array([one.encoded(column) for one, column in zip(variables, columns, strict=True)]).T)

    def __len__(self) -> int:
        return len(self.values)

    def known(self, at: int) -> Array:
        return np.asarray(~np.isnan(self.values[:, at]))

    def take(self, rows: Array | slice) -> "Cells":
        return Cells(self.variables, np.asfortranarray(self.values[rows]))

    def without(self, hidden: Array) -> "Cells":
        """With the cells of a rows × variables mask emptied."""
        return Cells(self.variables, np.asfortranarray(np.where(hidden, np.nan, self.values))) if hidden.any() else self

    def vertices(self, rows: Array | slice = slice(None), among: Array | None = None) -> Array:
        """Rows × the variables `among`: the vertex that each cell lights, or -1."""
        chosen = range(len(self.variables)) if among is None else among
        lit = np.array([self.variables[at].vertices(self.values[rows, at]) for at in chosen], np.int32)
        return lit.reshape(len(chosen), len(self.values[rows, 0])).T

    def sample(self, most: int, seed: int) -> Array:
        """About `most` rows in the table's order, with enough cells of the columns that are seldom filled."""
        order = np.random.default_rng(seed).permutation(len(self))
        chosen = np.zeros(len(self), bool)
        chosen[order[:most]] = True
        for at in range(len(self.variables) if len(self) > most else 0):
            known = self.known(at)
            lacking = FEWEST_SAMPLED - np.count_nonzero(known & chosen)
            if lacking > 0 and np.count_nonzero(chosen) < 3 * most:
                chosen[order[(known & ~chosen)[order]][:lacking]] = True
        return np.flatnonzero(chosen)

    def wild(self) -> Array:
        """Rows × variables: the numbers that lie absurdly far out, such as 99999 among ages."""
        wild = np.zeros(self.values.shape, bool, order="F")
        for at, variable in enumerate(self.variables):
            if variable.is_measure:
                values = self.values[:, at]
                low, high = np.quantile(values[self.known(at)], [0.05, 0.95], method="nearest")
                if margin := WILD_SPANS * (high - low):
                    wild[:, at] = (values < low - margin) | (values > high + margin)
        return wild
