"""Typed columns: what the cells of a table mean, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array


class Kind(StrEnum):
    """What a column is taken for. The last two are never evidence."""

    NUMBER = "number"
    CATEGORY = "category"
    SET = "set"
    TEXT = "text"
    DATE = "date"
    VECTOR = "vector"
    ID = "id"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Numbers:
    """A number column, or a date column as days since 1970. `values` is float64, finite or NaN for empty."""

    name: str
    values: Array
    kind: Kind = Kind.NUMBER

    @property
    def empty(self) -> Array:
        return np.asarray(np.isnan(self.values))

    def take(self, rows: Array | slice) -> Self:
        return replace(self, values=self.values[rows])

    def masked(self, rows: Array, levels: Array) -> Self:
        """The column with the cells of some rows (a mask) emptied. `levels` matters only to `Sets`."""
        return replace(self, values=np.where(rows, np.nan, self.values))


@dataclass(frozen=True)
class Categories:
    """`codes` (int32) index `levels`; an empty cell, or a value that the schema has not met, is -1."""

    name: str
    codes: Array
    levels: tuple[str, ...]
    kind: Kind = Kind.CATEGORY

    @property
    def empty(self) -> Array:
        return self.codes < 0

    def take(self, rows: Array | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def masked(self, rows: Array, levels: Array) -> Self:
        return replace(self, codes=np.where(rows, -1, self.codes))


@dataclass(frozen=True)
class Sets:
    """A set column, or a text column as its words. `members` is rows × levels, float32, 1 where a row has it."""

    name: str
    members: csr_array
    levels: tuple[str, ...]
    kind: Kind = Kind.SET

    @property
    def empty(self) -> Array:
        return np.asarray(np.diff(self.members.indptr) == 0)

    def take(self, rows: Array | slice) -> Self:
        return replace(self, members=self.members[rows])

    def masked(self, rows: Array, levels: Array) -> Self:
        """The rows of the mask lose one member each: `levels` has one for every row."""
        gone = csr_array((np.ones(rows.sum(), np.float32), (np.flatnonzero(rows), levels[rows])), self.members.shape)
        return replace(self, members=self.members - self.members * gone)


@dataclass(frozen=True)
class Vectors:
    """An embedding. `values` is rows × length, float32; an empty cell is a row of NaN."""

    name: str
    values: Array
    kind: Kind = Kind.VECTOR

    @property
    def empty(self) -> Array:
        return np.asarray(np.isnan(self.values[:, 0]))

    def take(self, rows: Array | slice) -> Self:
        return replace(self, values=self.values[rows])

    def masked(self, rows: Array, levels: Array) -> Self:
        return replace(self, values=np.where(rows[:, None], np.nan, self.values))


Column: TypeAlias = Numbers | Categories | Sets | Vectors


def take(columns: Sequence[Column], rows: Array | slice) -> list[Column]:
    return [column.take(rows) for column in columns]


def without_value(column: Column, hit: Array, levels: Array) -> Column:
    """The rows that are `hit` lose their cell, or in a set only their one of `levels`. A vector stays."""
    return column if isinstance(column, Vectors) else column.masked(hit, levels)
