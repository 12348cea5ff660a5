"""Approximate functional dependencies (Kivinen and Mannila, 1995), such as postcode → city.

A sample cannot hold every postcode, so the rows that share a determinant's value are sought in the whole table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import MAX_BINS, Cells

# Enough rows for a majority to outvote a wrong cell.
N_MATCHES = 7
# Determinants that are tested for each column, and the rows that they are tested on.
MAX_DETERMINANTS, TEST_ROWS = 8, 500
# So many tested rows must have a match, and matches must differ at most this share of what random pairs do.
MIN_MATCHED, MAX_RELATIVE_ERROR = 10, 0.5


def candidate_determinants(cells: Cells) -> dict[int, Array]:
    """The categories, then the whole numbers, that have too many values for a bin each and repeat them.

    Each comes with the rows that have it, sorted by it.
    """
    found: dict[int, Array] = {}
    for column, variable in sorted(enumerate(cells.variables), key=lambda pair: pair[1].is_continuous):
        values = cells.values[:, column]
        if len(found) == MAX_DETERMINANTS:
            break
        if variable.has_infrequent_bin or (variable.is_continuous and not (values % 1 > 0).any()):
            order = np.argsort(values, kind="stable")[: np.count_nonzero(cells.known(column))]
            if MAX_BINS < 1 + np.count_nonzero(np.diff(values[order])) <= len(order) - MIN_MATCHED:
                found[column] = order
    return found


@dataclass(frozen=True, eq=False)
class Dependency:
    """The `rows` that have both the `determinant` and the `dependent` column, sorted by their `keys` in the first."""

    determinant: int
    dependent: int
    rows: Array
    keys: Array
    values: Array

    @classmethod
    def best(cls, cells: Cells, column: int, determinants: dict[int, Array]) -> Self | None:
        """The one that saves most error, if any holds."""
        if not determinants:
            return None
        best, most_saved, known = None, 0.0, cells.known(column)
        tested = np.random.default_rng(0).choice(np.flatnonzero(known), min(TEST_ROWS, known.sum()), replace=False)
        truth = cells.values[tested, column]
        for determinant, order in determinants.items():
            rows = order[known[order]]
            if determinant == column or not len(rows):
                continue
            dependency = cls(determinant, column, rows, cells.values[rows, determinant], cells.values[rows, column])
            first = dependency.matches(cells, tested)[:, 0]
            matched = ~np.isnan(first)
            errors = np.abs(truth - [first, np.roll(truth, 1)])[:, matched]
            error, baseline = (errors if cells.variables[column].is_continuous else errors > 0).sum(axis=1)
            holds = matched.sum() >= MIN_MATCHED and error <= MAX_RELATIVE_ERROR * baseline
            if holds and baseline - error > most_saved:
                best, most_saved = dependency, baseline - error
        return best

    def matches(self, cells: Cells, rows: Array) -> Array:
        """Rows × N_MATCHES: the values of the first other rows with the same key, then NaN."""
        keys = cells.values[rows, self.determinant]
        itself = np.where(np.isnan(cells.values[rows, self.dependent]), -1, rows)
        positions = np.searchsorted(self.keys, keys)[:, None] + np.arange(N_MATCHES + 1)
        inside, positions = positions < len(self.keys), positions.clip(max=len(self.keys) - 1)
        matching = inside & (self.keys[positions] == keys[:, None]) & (self.rows[positions] != itself[:, None])
        first = np.argsort(~matching, axis=1, kind="stable")[:, :N_MATCHES]
        return np.take_along_axis(np.where(matching, self.values[positions], np.nan), first, axis=1)
