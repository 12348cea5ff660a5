"""Items: the values, set members, words and intervals that rows can share. Lacking a value is never an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.binning import frequency_cuts, interval_codes
from likewise.table.columns import Categories, Column, Numbers, Sets, Vectors, without_value

# Few enough that each interval holds some of a handful of labels.
INTERVALS = 6
# So many number columns that are this full of zeros are counts of something, such as words: zero means "lacks it".
FEWEST_TALLIES, TALLY_ZEROS = 100, 0.95


@dataclass(frozen=True)
class Items:
    """Numbers the items column by column: those of column `at` start at `offsets[at]`."""

    offsets: Array
    cuts: dict[int, Array]
    tallies: frozenset[int]

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> "Items":
        tallies = _tally_columns(columns)
        cuts, sizes = {}, np.zeros(len(columns), np.int64)
        for at, column in enumerate(columns):
            if at in tallies:
                sizes[at] = 1
            elif isinstance(column, Numbers):
                cuts[at] = frequency_cuts(column.values, INTERVALS)
                sizes[at] = len(cuts[at]) + 1
            elif not isinstance(column, Vectors):
                sizes[at] = len(column.levels)
        return cls(np.r_[0, sizes.cumsum()], cuts, tallies)

    @property
    def count(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def column_of(self) -> Array:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def incidence(self, columns: Sequence[Column], rows: int) -> csr_array:
        """Rows × items, 1 where the row has the item."""
        single = [at for at, column in enumerate(columns) if isinstance(column, Categories) or at in self.cuts]
        held = np.empty((len(single), rows), np.int32)
        for codes, at in zip(held, single, strict=True):
            column = columns[at]
            codes[:] = column.codes if isinstance(column, Categories) else self._interval_codes(at, column)
        present = np.ascontiguousarray(held.T >= 0)
        items = (held + self.offsets[single, None].astype(np.int32)).T[present]
        starts = np.r_[0, present.sum(axis=1).cumsum()]
        matrix = csr_array((np.ones(len(items), np.float32), items, starts), shape=(rows, self.count))
        several = [at for at, column in enumerate(columns) if isinstance(column, Sets) or at in self.tallies]
        return matrix + self.amounts(columns, several, rows).sign() if several else matrix

    def amounts(self, columns: Sequence[Column], chosen: Sequence[int], rows: int) -> csr_array:
        """Rows × items for the `chosen` categories, sets and tallies: a tally's value, else 1."""
        holders, items, amounts = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)], [np.zeros(0, np.float32)]
        for at in chosen:
            holder, level, amount = _entries(columns[at])
            holders.append(holder)
            items.append(level + self.offsets[at])
            amounts.append(amount)
        entries = np.concatenate(holders, dtype=np.int32), np.concatenate(items, dtype=np.int32)
        return csr_array((np.concatenate(amounts, dtype=np.float32), entries), shape=(rows, self.count))

    def removed(self, columns: Sequence[Column], items: Array) -> list[Column]:
        """The columns with item `items[row]` taken from each row; -1 takes nothing."""
        changed, owner = list(columns), np.r_[self.column_of, -1][items]
        for at in np.unique(owner[owner >= 0]):
            changed[at] = without_value(columns[at], owner == at, items - self.offsets[at])
        return changed

    def _interval_codes(self, at: int, column: Column) -> Array:
        assert isinstance(column, Numbers)
        return interval_codes(column.values, self.cuts[at])


def _entries(column: Column) -> tuple[Array, Array, Array]:
    """The row, the level and the amount of everything that the column holds."""
    if isinstance(column, Sets):
        entries = column.members.tocoo()
        return entries.row, entries.col, entries.data
    if isinstance(column, Categories):
        holders = np.flatnonzero(column.codes >= 0)
        return holders, column.codes[holders], np.ones(len(holders))
    assert isinstance(column, Numbers)
    holders = np.flatnonzero(column.values > 0)
    return holders, np.zeros(len(holders), np.int32), column.values[holders]


def _tally_columns(columns: Sequence[Column]) -> frozenset[int]:
    numbers = {at: column.values for at, column in enumerate(columns) if isinstance(column, Numbers)}
    if len(numbers) < FEWEST_TALLIES:
        return frozenset()
    zeros = {at: np.count_nonzero(values == 0) / len(values) for at, values in numbers.items()}
    tallies = [at for at, share in zeros.items() if share > 0.5 and not (numbers[at] < 0).any()]
    if len(tallies) < FEWEST_TALLIES or np.mean([zeros[at] for at in tallies]) < TALLY_ZEROS:
        return frozenset()
    return frozenset(tallies)
