"""A row's mates: other rows with the same value in a key column, such as a postcode or a product code.

A sample cannot hold every postcode, so mates are sought in the whole table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import MOST_VERTICES, Cells

# Enough for a majority to outvote a wrong cell.
MATES = 7
# Keys that are tried for each column, and the rows that they are tried on.
MOST_KEYS, TRIED_ROWS = 8, 500
# A key must give this many of the tried rows a mate, and mates must differ at most this share of what strangers do.
FEWEST_MATED, MOST_DIFFERENCE = 10, 0.5


@dataclass(frozen=True, eq=False)
class Key:
    """The variable `at`, and the rows that have it, sorted by it."""

    at: int
    order: Array


def find_keys(cells: Cells) -> list[Key]:
    """The categories, and then the whole numbers, that have too many values for a vertex each and repeat them."""
    keys: list[Key] = []
    for at in sorted(range(len(cells.variables)), key=lambda at: cells.variables[at].is_measure):
        variable, values = cells.variables[at], cells.values[:, at]
        if len(keys) < MOST_KEYS and (variable.has_rare_vertex or (variable.is_measure and not (values % 1 > 0).any())):
            order = np.argsort(values, kind="stable")[: np.count_nonzero(cells.known(at))]
            if MOST_VERTICES < 1 + np.count_nonzero(np.diff(values[order])) <= len(order) - FEWEST_MATED:
                keys.append(Key(at, order))
    return keys


@dataclass(frozen=True, eq=False)
class Mates:
    """The rows that have both the `key` variable and the predicted one, sorted by key."""

    key: int
    rows: Array
    keys: Array
    values: Array

    @classmethod
    def best(cls, cells: Cells, at: int, keys: list[Key]) -> Self | None:
        """By the key that saves most error, if mates by any agree much better than strangers."""
        best, most_saved, known = None, 0.0, cells.known(at)
        if not keys:
            return None
        tried = np.random.default_rng(0).choice(np.flatnonzero(known), min(TRIED_ROWS, known.sum()), replace=False)
        truth = cells.values[tried, at]
        for key in keys:
            rows = key.order[known[key.order]]
            if key.at == at or not len(rows):
                continue
            mates = cls(key.at, rows, cells.values[rows, key.at], cells.values[rows, at])
            lent = mates.lent(cells, tried)
            mated = ~np.isnan(lent[:, 0])
            gaps = np.abs(truth - [lent[:, 0], np.roll(truth, 1)])[:, mated]
            near, far = (gaps if cells.variables[at].is_measure else gaps > 0).sum(axis=1)
            if mated.sum() >= FEWEST_MATED and near <= MOST_DIFFERENCE * far and far - near > most_saved:
                best, most_saved = mates, far - near
        return best

    def lent(self, cells: Cells, rows: Array) -> Array:
        """Rows × MATES: the values of each row's first mates, then NaN."""
        keys = cells.values[rows, self.key]
        places = np.searchsorted(self.keys, keys)[:, None] + np.arange(MATES + 1)
        inside, places = places < len(self.keys), places.clip(max=len(self.keys) - 1)
        mates = inside & (self.keys[places] == keys[:, None]) & (self.rows[places] != rows[:, None])
        first = np.argsort(~mates, axis=1, kind="stable")[:, :MATES]
        return np.take_along_axis(np.where(mates, self.values[places], np.nan), first, axis=1)
